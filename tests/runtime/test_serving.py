import socket
from types import SimpleNamespace

from streams.runtime.serving import listen


def test_connections_send_an_answer_without_waiting_for_an_ack():
    with (
        listen(SimpleNamespace(host="127.0.0.1", port=0)) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as connection,
    ):
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
