"""TLS for aiokafka on the same terms as for librdkafka, and the cause when it fails."""

import socket
import ssl
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from streams.config.settings import Kafka
from streams.errors import UserError

HANDSHAKE_SECONDS = 3


def trusted(settings: Kafka) -> str | None:
    """The file or folder of authorities. Each client's OpenSSL would look in its own places."""
    system = ssl.get_default_verify_paths()
    return str(settings.tls_ca) if settings.tls_ca else system.cafile or system.capath


def tls_context(settings: Kafka) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=settings.tls_ca)
    # Python sets these and librdkafka does not. The first refuses an authority with no
    # keyUsage, which is what `openssl req -x509` makes.
    context.verify_flags &= ~(ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN)
    if settings.tls_certificate:
        password = settings.tls_key_password or ""  # or OpenSSL would ask at the terminal
        context.load_cert_chain(settings.tls_certificate, settings.tls_key, password)
    return context


def check_certificates(settings: Kafka, brokers: Iterable[tuple[str, int]]) -> None:
    """Name a broker whose certificate is refused. Clients would only time out on it."""
    context = tls_context(settings)

    def shake_hands(broker: tuple[str, int]) -> None:
        host, port = broker
        with suppress(OSError), socket.create_connection(broker, HANDSHAKE_SECONDS) as plain:
            try:
                context.wrap_socket(plain, server_hostname=host).close()
            except ssl.SSLCertVerificationError as error:
                raise UserError(
                    f"the certificate of the broker at {host}:{port} is refused: "
                    f"{error.verify_message.rstrip('.')}; mend it, or check tls_ca"
                ) from None

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(shake_hands, brokers))
