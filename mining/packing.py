"""The stored form of everything in this library: MessagePack, with a kind and a version."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

_ARRAY = 1  # MessagePack extension type: a dtype's name in three bytes, then the values


class NewerVersion(Exception):
    """A later release wrote this. It is no damage, so it must never be dropped as such."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"a newer Wornpath wrote {what}; it is untouched, so run the release that wrote it"
        )


class Kind(NamedTuple):
    """One sort of value. Its version rises, apart from all others, when its fields change.

    >>> note = Kind("note", 1, ("text",))
    >>> note.unpack(note.pack(text="hello"))
    {'text': 'hello'}
    """

    name: str
    version: int
    fields: tuple[str, ...]  # of this version and of all before it

    def pack(self, **fields: Any) -> bytes:
        """Fields are plain values or one-dimensional arrays of numbers."""
        return _encoder.encode([self.name, self.version, fields])

    def unpack(self, data: bytes) -> dict[str, Any]:
        """Arrays come back read-only, and those of integers in the narrowest type that fits.

        Raises `NewerVersion`, or `ValueError` if the bytes are not of this kind at all.
        """
        try:
            name, version, packed = _open(data)
            if name != self.name:
                raise ValueError(f"these bytes are a stored {name}, not a {self.name}")
            if version > self.version:
                raise NewerVersion(f"a {name} of version {version}")
            fields = _decode_fields(packed)
        except msgspec.DecodeError as error:
            raise ValueError(f"these bytes are not a stored {self.name}: {error}") from error
        if unknown := fields.keys() - self.fields:
            raise NewerVersion(f"a {name} with the field {min(unknown)!r}")
        return fields


def storable(pages: Sequence[Hashable]) -> Collection[Hashable]:
    """Distinct pages. Unless all are text they become the keys of a map, which keeps tuples so."""
    if set(map(type, pages)) == {str}:
        return list(pages)
    for page in pages:
        if not _is_plain(page):
            raise TypeError(f"cannot store the page {page!r}: use text, numbers, bytes or tuples")
    return dict.fromkeys(pages)


def _is_plain(page: Hashable) -> bool:
    if isinstance(page, tuple):
        return all(map(_is_plain, page))
    return isinstance(page, str | bytes | int | float | None | np.integer)


def _encode(value: NDArray[Any] | np.generic) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    dtype = value.dtype
    if dtype.kind != "f":
        least, most = int(value.min(initial=0)), int(value.max(initial=0))
        dtype = np.min_scalar_type(min(least, -most - 1) if least else most)
    dtype = dtype.newbyteorder("<")
    return msgspec.msgpack.Ext(_ARRAY, dtype.str.encode() + value.astype(dtype).tobytes())


def _decode(_code: int, data: memoryview) -> NDArray[Any]:
    return np.frombuffer(data[3:], bytes(data[:3]).decode())


_encoder = msgspec.msgpack.Encoder(enc_hook=_encode)
_open = msgspec.msgpack.Decoder(tuple[str, int, msgspec.Raw]).decode
_decode_fields = msgspec.msgpack.Decoder(dict[str, Any], ext_hook=_decode).decode
