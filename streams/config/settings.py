"""Every setting. `Settings` is flat, and a command takes its base classes as groups."""

import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

import platformdirs
from click import Choice, FloatRange, IntRange

from streams.config.clicks import Clicks
from streams.config.fields import COUNT, FILE, FOLDER, POSITIVE, SHARE, setting
from streams.config.funnels import Funnel
from streams.errors import UserError

BROKER = r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?"
MECHANISMS = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"]
TOKEN_URL = r"(https://[\w.-]+|http://(localhost|127\.0\.0\.1))(:\d{1,5})?(/[!-~]*)?"
# Client properties that may not be passed through. Both of a worker's clients need the first kind.
SET_BY_SETTINGS = (
    r"bootstrap\.servers|metadata\.broker\.list|security\.protocol|sasl\..*"
    r"|ssl\.(ca|certificate|key|keystore)\..*"
)
NEEDED_TO_COUNT_ONCE = (
    r"group\..*|transaction(al)?\..*|isolation\.level|(request\.required\.)?acks|partitioner"
    r"|enable\.(idempotence|auto\..*|partition\.eof)|auto\.offset\.reset|delivery\.report\..*"
)


class Topics(NamedTuple):
    visits: str
    clicks: str
    patterns: str
    status: str
    rejected: str
    alerts: str
    by_visitor: str  # from the intake of clicks to the stitcher
    by_site: str  # from the intake of visits and the stitcher to the miner
    visitor_key: str
    sign_outs: str


@dataclass(frozen=True, kw_only=True)
class Kafka:
    """Kafka"""

    brokers: str = setting("localhost:9092", "Brokers as host:port, split by commas.")
    name: str = setting("wornpath", "The consumer group, and the prefix of every topic.")
    partitions: int = setting(4, "Partitions of each topic that is created.", COUNT)
    visits_topic: str | None = setting(None, "Read visits from here, not from NAME.visits.")
    clicks_topic: str | None = setting(None, "Read clicks from here, not from NAME.clicks.")
    patterns_topic: str | None = setting(None, "Publish patterns here, not to NAME.patterns.")
    status_topic: str | None = setting(None, "Publish status here, not to NAME.status.")
    rejected_topic: str | None = setting(None, "Report bad records here, not to NAME.rejected.")
    alerts_topic: str | None = setting(None, "Publish alerts here, not to NAME.alerts.")

    tls: bool = setting(False, "Reach the brokers over TLS. Any TLS file turns this on.")
    tls_ca: Path | None = setting(None, "Trust these PEM certificates, not the system's.", FILE)
    tls_certificate: Path | None = setting(None, "The PEM certificate for mutual TLS.", FILE)
    tls_key: Path | None = setting(None, "That certificate's PEM key.", FILE)
    tls_key_password: str | None = setting(None, "That key's password.", secret=True)
    sasl_mechanism: str | None = setting(None, "How to sign in to the brokers.", Choice(MECHANISMS))
    sasl_username: str | None = setting(None, "The name, or OAuth client id, to sign in with.")
    sasl_password: str | None = setting(None, "Its password, or client secret.", secret=True)
    oauth_token_url: str | None = setting(None, "The OIDC provider's token endpoint.")
    oauth_scope: str | None = setting(None, "The scope to ask it for.")
    oauth_extensions: tuple[str, ...] = setting(
        (), "SASL extensions, as in logicalCluster=lkc-123.", commas=True
    )
    aws_region: str | None = setting(None, "MSK's region. Default: that in the brokers' names.")
    client_properties: tuple[str, ...] = setting(
        (), "Any other property of librdkafka, as in client.rack=eu-1.", secret=True
    )

    @property
    def uses_tls(self) -> bool:
        is_aws = self.sasl_mechanism == "AWS_MSK_IAM"
        return bool(self.tls or self.tls_ca or self.tls_certificate or is_aws)

    @property
    def uses_tokens(self) -> bool:
        return self.sasl_mechanism in ("OAUTHBEARER", "AWS_MSK_IAM")

    @property
    def msk_region(self) -> str | None:
        found = re.search(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com", self.brokers)
        return self.aws_region or (found[1] if found else None)

    @property
    def properties(self) -> dict[str, str]:
        pairs = (pair.partition("=") for pair in self.client_properties)
        return {name.strip(): value.strip() for name, _, value in pairs}

    def _check_sign_in(self) -> None:
        is_aws, url = self.sasl_mechanism == "AWS_MSK_IAM", self.oauth_token_url
        if is_aws and (self.sasl_username or self.sasl_password):
            raise UserError("AWS_MSK_IAM takes AWS's credentials; unset sasl_username and password")
        if is_aws and not self.msk_region:
            raise UserError("the brokers' names do not show their region; set aws_region")
        given = self.sasl_mechanism, self.sasl_username, self.sasl_password
        if not is_aws and any(given) != all(given):
            raise UserError("set sasl_mechanism, sasl_username and sasl_password together")
        if (self.sasl_mechanism == "OAUTHBEARER") != bool(url):
            raise UserError("set oauth_token_url and the sasl_mechanism OAUTHBEARER together")
        if url and not re.fullmatch(TOKEN_URL, url):
            raise UserError("write oauth_token_url like https://login.example.com/token")
        if not all(re.fullmatch(r"(?!auth=)[A-Za-z]+=[ -~]+", p) for p in self.oauth_extensions):
            raise UserError("write oauth_extensions like logicalCluster=lkc-123")

    def _check_properties(self) -> None:
        if not all(re.match(r"[\w.]+ *=", pair.strip()) for pair in self.client_properties):
            raise UserError("write each of client_properties like client.rack=eu-1")
        for name in self.properties:
            if re.fullmatch(SET_BY_SETTINGS, name):
                raise UserError(f"client_properties: for {name}, use the settings of Kafka")
            if re.fullmatch(NEEDED_TO_COUNT_ONCE, name):
                raise UserError(f"client_properties: exact counts depend on {name}; leave it out")

    @property
    def topics(self) -> Topics:
        return Topics(
            visits=self.visits_topic or f"{self.name}.visits",
            clicks=self.clicks_topic or f"{self.name}.clicks",
            patterns=self.patterns_topic or f"{self.name}.patterns",
            status=self.status_topic or f"{self.name}.status",
            rejected=self.rejected_topic or f"{self.name}.rejected",
            alerts=self.alerts_topic or f"{self.name}.alerts",
            by_visitor=f"{self.name}.by-visitor",
            by_site=f"{self.name}.by-site",
            visitor_key=f"{self.name}.visitor-key",
            sign_outs=f"{self.name}.sign-outs",
        )


@dataclass(frozen=True, kw_only=True)
class Worker:
    """Worker"""

    data_dir: Path | None = setting(
        None,
        "Where the state lies on disk. On Linux the default is ~/.local/share/wornpath.",
        FOLDER,
    )
    host: str = setting("127.0.0.1", "The address that the web view listens on.")
    port: int = setting(6066, "The port that it listens on.", IntRange(1, 65535))
    advertised_url: str | None = setting(
        None, "Where other workers reach this one. Default: its host or host name, and its port."
    )
    token: str | None = setting(None, "The bearer token of the web view.", secret=True)
    behind_proxy: bool = setting(False, "A proxy guards the web view, so it needs no token.")
    query_seconds: float = setting(20.0, "The longest that a question may take.", POSITIVE)
    max_queries: int = setting(16, "The most questions that a worker works on at once.", COUNT)
    takeover_seconds: float = setting(
        10.0, "How long a worker may be silent before others take its work.", FloatRange(min=1)
    )
    visitor_key: str | None = setting(
        None, "The key that hashes visitors. Default: a random one, which is stored.", secret=True
    )
    schema_registry: str | None = setting(
        None, "The URL, with any user:password@, for Avro, Protobuf and JSON Schema.", secret=True
    )
    accept_loss: bool = setting(False, "Go on although Kafka has lost input or state.")
    log_level: str = setting("info", "The least to log.", Choice(["debug", "info", "warning"]))


@dataclass(frozen=True, kw_only=True)
class Mining:
    """Mining"""

    support: float = setting(0.01, "The share of visits that makes a pattern frequent.", SHARE)
    error: float | None = setting(
        None, "The most that an all-time count may be short. Default: half the support.", SHARE
    )
    tolerance: float | None = setting(
        None, "The window tracks a pattern until it falls below this. Default: 0.8 support.", SHARE
    )
    min_count: int = setting(5, "The fewest visits that make a pattern frequent.", COUNT)
    max_length: int = setting(8, "The most pages in a pattern.", COUNT)
    max_patterns: int = setting(500_000, "The most patterns tracked for a site's view.", COUNT)
    batch_min: int = setting(1, "The fewest visits in a batch.", COUNT)
    batch_max: int = setting(50_000, "A batch closes at this many visits.", COUNT)
    batch_wait_seconds: float = setting(1.0, "A smaller batch closes after this long.", POSITIVE)
    window_hours: float = setting(168.0, "How far back the window reaches.", POSITIVE)
    window_visits: int = setting(1_000_000, "The most visits in a site's window.", COUNT)
    window_megabytes: int = setting(1_000, "The most that those visits may take up.", COUNT)
    memory_megabytes: int | None = setting(
        None, "The most that all of a worker's sites take up. Default: from its limit.", COUNT
    )
    history_days: float = setting(
        400.0, "How long visits are kept for questions. 0 keeps only the window.", FloatRange(min=0)
    )
    history_megabytes: int = setting(2_000, "The most that a site's history may take up.", COUNT)
    publish_change: float = setting(
        0.05, "Publish a pattern again once it has moved by this much.", SHARE.or_zero()
    )
    max_published: int = setting(100_000, "The most patterns listed for a site's view.", COUNT)
    sites: tuple[str, ...] = setting((), "The only sites to accept. Default: any.", commas=True)
    max_sites: int = setting(2_000, "Past this many in a partition, small sites give way.", COUNT)


@dataclass(frozen=True, kw_only=True)
class Alerts:
    """Funnels and alerts"""

    funnels: tuple[str, ...] = setting(
        (), "A funnel to explain and to watch, as [SITE/]NAME=/cart > /pay > /thanks.", Funnel()
    )
    alert_seconds: float = setting(
        300.0, "How often each site is checked for alerts. 0 turns them off.", FloatRange(min=0)
    )


@dataclass(frozen=True, kw_only=True)
class Stitching:
    """From clicks to visits"""

    lateness_seconds: float = setting(60.0, "How far out of order clicks may arrive.", POSITIVE)
    max_open_visits: int = setting(
        2_000_000, "Past this many over all partitions, the oldest visits end early.", COUNT
    )


@dataclass(frozen=True, kw_only=True)
class Settings(Kafka, Worker, Mining, Alerts, Stitching, Clicks):
    def __post_init__(self) -> None:
        if self.error is not None and self.error >= self.support:
            raise UserError(f"error ({self.error}) must be below support ({self.support})")
        if self.tolerance is not None and self.tolerance > self.support:
            raise UserError(f"tolerance ({self.tolerance}) may not pass support ({self.support})")
        if self.batch_min > self.batch_max:
            raise UserError(
                f"batch_min ({self.batch_min}) may not pass batch_max ({self.batch_max})"
            )
        self._check_sign_in()
        self._check_properties()
        if bool(self.tls_certificate) != bool(self.tls_key):
            raise UserError("set tls_certificate and tls_key together")
        if not (is_loopback(self.host) or self.token or self.behind_proxy):
            raise UserError(
                f"on host {self.host} anyone could read the web view; "
                "set token, or behind_proxy if a proxy guards it"
            )
        if self.token and not re.fullmatch(r"[!-~]+", self.token):
            raise UserError("token must fit in a header: printable ASCII, with no space or newline")
        if self.advertised_url and not re.fullmatch(r"https?://[^/@?# ]+/?", self.advertised_url):
            raise UserError("write advertised_url like http://worker-1:6066")
        if self.schema_registry and not re.fullmatch(r"https?://[^/\s,]+\S*", self.schema_registry):
            raise UserError("write schema_registry like https://user:password@registry:8081")
        if not all(re.fullmatch(BROKER, broker.strip()) for broker in self.brokers.split(",")):
            raise UserError("write brokers like kafka-1:9092,kafka-2:9092, with no scheme or user")
        for name in (self.name, *self.topics):
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}|_[A-Za-z0-9._-]{1,199}", name):
                raise UserError(f"{name!r} cannot name a topic; use letters, digits, . _ and -")
        if len(set(self.topics)) < len(self.topics):
            raise UserError("two topics have the same name; give each its own")


def home_of(settings: Settings) -> Path:
    data_dir = settings.data_dir or platformdirs.user_data_path("wornpath")
    return data_dir.expanduser().absolute() / settings.name  # Faust would join a relative one twice


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
