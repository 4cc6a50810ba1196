"""What a log line, event or row says, and the names that its fields go by.

Every format comes down to named values. One table of usual names serves them all.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter

import msgspec


class Request(msgspec.Struct, gc=False):
    """Each field has a role. None means that the format does not have it."""

    visitor: str | None = None
    session: str | None = None
    address: str | None = None
    forwarded: str | None = None
    agent: str | None = None
    site: str | None = None  # used as it is
    host: str | None = None
    date: str | None = None
    time: str | float | None = None  # a float is Unix seconds
    order: str | None = None
    request: str | None = None  # such as GET /cart HTTP/1.1
    method: str | None = None
    page: str | None = None
    query: str | None = None
    status: str | None = None
    referrer: str | None = None
    purpose: str | None = None
    destination: str | None = None
    type: str | None = None
    event: str | None = None


ROLES: tuple[str, ...] = Request.__struct_fields__

# The best name comes first. Case and punctuation do not matter; a dot also leads into JSON.
_USUAL = {
    "visitor": """visitor visitor_id anonymous_id domain_userid duid user_pseudo_id distinct_id
        full_visitor_id client_id user_id uid device_id customer_id cookie_id user""",
    "session": "session session_id visit_id user_session ga_session_id case_id sid",
    "address": """remote_addr client_ip c_ip remote_ip remote ip ip_address user_ipaddress
        client_host client_addr remote_host client address request.client_ip request.remote_ip
        request.remote_addr context.ip source.ip source.address""",
    "forwarded": """http_x_forwarded_for x_forwarded_for forwarded_for forwarded xff
        proxy_add_x_forwarded_for request_x_forwarded_for cs(X-Forwarded-For)
        http_cf_connecting_ip http_x_real_ip request.headers.X-Forwarded-For""",
    "agent": """http_user_agent user_agent agent ua cs(User-Agent) request_user_agent
        request.headers.User-Agent context.userAgent user_agent.original""",
    "site": "site",
    "host": """http_host x_host_header cs_host request_host page_urlhost vhost host hostname domain
        server_name request.host url.domain properties.url context.page.url page_url url""",
    "date": "date event_date day",
    "time": """time time_iso8601 time_local msec derived_tstamp timestamp event_time
        event_timestamp start_utc ts datetime collector_tstamp original_timestamp dtm created_at
        occurred_at received_at""",
    "order": "order step seq sequence hit_number event_index",
    "request": "request request_line",
    "method": "method request_method http_method cs_method verb request.method http.request.method",
    "page": """page request_uri path page_path page_urlpath pathname request_path cs_uri_stem url
        uri page_url page_location request_url cs_uri request.uri properties.path
        context.page.path properties.url context.page.url url.original url.path page_name page_id
        screen_name item item_id product_id""",
    "query": """query query_string args cs_uri_query page_urlquery properties.search
        context.page.search""",
    "status": """status status_code sc_status downstream_status response_status response_code
        http_status response code http.response.status_code""",
    "referrer": """referrer referer http_referer http_referrer cs(Referer) request_referer
        page_referrer request.headers.Referer properties.referrer context.page.referrer
        http.request.referrer""",
    "purpose": """http_sec_purpose http_purpose http_x_purpose http_x_moz sec_purpose
        request_sec_purpose request.headers.Sec-Purpose request.headers.Purpose""",
    "destination": """http_sec_fetch_dest sec_fetch_dest request_sec_fetch_dest
        request.headers.Sec-Fetch-Dest""",
    "type": "type event event_name e",
    "event": "se_action event event_name event_type action activity",
}
USUAL = {role: names.split() for role, names in _USUAL.items()}
BLANK = frozenset(
    [None, "", "-", "NA", "N/A", "#N/A", "n/a", "NaN", "nan", "NULL", "null", "None", r"\N"]
)
# These names have other uses too, such as an order's status, so their values must fit as well.
FITS = {
    "status": re.compile(r"\d\d\d|0|-").fullmatch,
    "method": re.compile(
        r"GET|POST|HEAD|PUT|PATCH|DELETE|OPTIONS|CONNECT|TRACE|PROPFIND"
    ).fullmatch,
    "request": re.compile(r"[A-Z]+ \S|/|-$").match,
    "order": re.compile(r"[+-]?\d{1,30}(\.\d+)?([eE][+-]?\d+)?").fullmatch,
}
_NOT_ALPHANUMERIC = re.compile(r"[\W_]")

Names = Mapping[str, str]  # by role
Picker = Callable[[Sequence[str | None]], Request]


def plain(name: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", name.lower())


def chosen_names(fields: Iterable[str]) -> Names:
    """Read the setting `fields`. An empty name turns the role off."""
    chosen = {}
    for field in fields:
        role, equals, name = (part.strip() for part in field.partition("="))
        if not equals or role not in ROLES:
            raise ValueError(f"write role=name, where the role is one of {', '.join(ROLES)}")
        chosen[role] = name
    return chosen


def locate(names: Sequence[str], chosen: Names) -> dict[str, int]:
    """The position among `names` of each role that is there."""
    position = {plain(name): index for index, name in reversed(list(enumerate(names)))}
    position.pop("", None)
    found = {}
    for role in ROLES:
        for name in map(plain, [chosen[role]] if role in chosen else USUAL[role]):
            if name in position:
                found[role] = position[name]
                break
    return found


def picker(positions: Mapping[str, int]) -> Picker:
    """Make a request from a row of values, the last of which must be None."""
    pick = itemgetter(*(positions.get(role, -1) for role in ROLES))
    return lambda values: Request(*pick(values))
