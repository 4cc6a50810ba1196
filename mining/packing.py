"""The stored form of everything in this library: MessagePack, with a kind and a version."""

from collections.abc import Hashable, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

VERSION = 1
_ARRAY = 1  # MessagePack extension type: a dtype's name in three bytes, then the values


def pack(kind: str, **fields: Any) -> bytes:
    """Fields are plain values or one-dimensional integer arrays."""
    return _encoder.encode([kind, VERSION, fields])


def unpack(kind: str, data: bytes) -> dict[str, Any]:
    """The fields given to `pack`. Arrays come back read-only, in the narrowest type that fits."""
    try:
        found, version, fields = _decoder.decode(data)
    except msgspec.DecodeError as error:
        raise ValueError(f"these bytes are not a stored {kind}: {error}") from error
    if (found, version) != (kind, VERSION):
        raise ValueError(f"expected a {kind} of version {VERSION}, not a {found} of {version}")
    return fields


def storable(pages: Sequence[Hashable]) -> dict[Hashable, None]:
    """Distinct pages as the keys of a map, where tuples come back as tuples."""
    for page in pages:
        if type(page) is not str and not _is_plain(page):
            raise TypeError(f"cannot store the page {page!r}: use text, numbers, bytes or tuples")
    return dict.fromkeys(pages)


def _is_plain(page: Hashable) -> bool:
    if isinstance(page, tuple):
        return all(map(_is_plain, page))
    return isinstance(page, str | bytes | int | float | None | np.integer)


def _encode(value: NDArray[np.integer] | np.integer | np.str_ | np.float64) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    least, most = int(value.min(initial=0)), int(value.max(initial=0))
    narrow = np.min_scalar_type(min(least, -most - 1) if least else most).newbyteorder("<")
    return msgspec.msgpack.Ext(_ARRAY, narrow.str.encode() + value.astype(narrow).tobytes())


def _decode(_code: int, data: memoryview) -> NDArray[np.integer]:
    return np.frombuffer(data[3:], bytes(data[:3]).decode())


_encoder = msgspec.msgpack.Encoder(enc_hook=_encode)
_decoder = msgspec.msgpack.Decoder(tuple[str, int, dict[str, Any]], ext_hook=_decode)
