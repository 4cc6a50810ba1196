"""The log formats that need no setting. Each gives a request, or None for another's line."""

import re

from streams.ingest.formats.fields import Request, picker

_QUOTED = r'"([^"]*+(?:(?<=\\)"[^"]*+)*+)'  # Apache writes a quote as \"
_COMMON = re.compile(
    r"(?:([^ ,]++) )??([^ ,]++(?:, ?[^ ,]++)*+) [^ ]++ [^ ]++ \[(\d[^]]++)] "
    rf'{_QUOTED}" (\d\d\d|-) [^ ]++(?: {_QUOTED}" {_QUOTED}"?)?'
)
_ADDRESSES = re.compile(r'"((?:[\d.]{7,15}|[\da-fA-F]*+:[\da-fA-F:.]++|unknown|, ?)++)"')


def _common(line: str) -> Request | None:
    """The common and combined formats, with a virtual host before them or more fields after."""
    found = _COMMON.match(line)
    if not found:
        return None
    host, address, time, request, status, referrer, agent = found.groups()
    forwarded = _ADDRESSES.search(line, found.end()) if found.end() < len(line) else None
    return Request(
        address=address,
        forwarded=forwarded and forwarded[1],
        agent=agent,
        host=host,
        time=time,
        request=request,
        status=status,
        referrer=referrer,
    )


_LOAD_BALANCER = re.compile(
    r"(?:[a-z]\w++ )?(\d{4}-\S++) \S++ (\S++) \S++ \S++ \S++ \S++ (\d\d\d|-) \S++ \d++ \d++ "
    rf'{_QUOTED}"(?: {_QUOTED}")?'
)


def _load_balancer(line: str) -> Request | None:
    """AWS's classic and application load balancers."""
    found = _LOAD_BALANCER.match(line)
    if not found:
        return None
    time, client, status, request, agent = found.groups()
    address = client.rpartition(":")[0]
    return Request(address=address, agent=agent, time=time, request=request, status=status)


_SNOWPLOW_COLUMNS = 131
_pick_snowplow = picker(
    {"type": 5, "address": 13, "visitor": 15, "host": 29, "page": 29, "referrer": 31}
    | {"event": 54, "agent": 77, "time": 124}
)


def _snowplow(line: str) -> Request | None:
    """Snowplow's enriched events."""
    values = line.split("\t")
    if len(values) < _SNOWPLOW_COLUMNS - 1:
        return None
    request = _pick_snowplow([*values, None])
    request.time = request.time or values[3]
    request.visitor = request.visitor or values[17]
    return request


KNOWN = (_common, _load_balancer, _snowplow)  # tried in this order
