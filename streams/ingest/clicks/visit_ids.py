"""A visit's id stands for its visitor and its last click, so one that is sent again counts once.

Whoever guesses an address can check it against a plain hash. So ids are keyed at intake, before
they are stored. A file's ids start with `UNKEYED` until then, and end up the same as a topic's.
A keyed id starts with its key's mark, as in `Qx7~JH2kq0_aZ1c`.
"""

import base64
import hashlib
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mining.ids import Ids
from mining.jit.kernels import Longs, Reals
from streams.ingest.jit.texts import Texts, mixed, padded

UNKEYED = "~"
_MARK_LENGTH = 3  # with which an id still fits in the 15 bytes that NumPy keeps in place
_ID_LENGTH = 15
_UNKEYED_ID = re.compile(rf"{UNKEYED}[\w-]{{11}}", re.ASCII).fullmatch


def click_ids(visitors: Longs, times: Reals) -> Longs:
    pairs = np.column_stack([visitors, (times * 1000).round().astype(np.int64)])
    start = np.arange(0, pairs.nbytes, 16, dtype=np.int32)
    return Texts(padded(pairs.tobytes()), start, start + 16).hashes()


def told_apart(ids: Longs) -> Longs:
    """A limit may cut a visit within one second, and each part needs an id of its own."""
    if np.diff(np.sort(ids)).all():
        return ids
    order = np.argsort(ids, kind="stable")
    first = np.searchsorted(ids[order], ids[order])
    copies = np.empty_like(ids)
    copies[order] = np.arange(len(ids)) - first
    return np.where(copies > 0, mixed(ids, copies), ids)


def key_marks(ids: Ids) -> Ids:
    """That of the key which made each id, or "" if none did."""
    is_keyed = np.strings.find(ids, UNKEYED) == _MARK_LENGTH
    is_keyed &= np.strings.str_len(ids) == _ID_LENGTH
    return np.where(is_keyed, ids.astype(f"U{_MARK_LENGTH}"), "")


def spelled(ids: Longs, prefix: str) -> Ids:
    """Eleven characters for each."""
    nine_bytes = np.zeros((len(ids), 9), np.uint8)
    nine_bytes[:, :8] = ids.astype("<i8").view(np.uint8).reshape(-1, 8)
    text = np.frombuffer(base64.urlsafe_b64encode(nine_bytes.tobytes()), "S12").astype("S11")
    whole: Ids = np.strings.add(prefix.encode(), text)
    return whole.astype(np.dtypes.StringDType())


class Key:
    """The setting `visitor_key`, as a 64-bit keyed hash."""

    def __init__(self, key: str) -> None:
        self._hash = hashlib.blake2b(key=hashlib.sha256(key.encode()).digest(), digest_size=8)
        mark = base64.urlsafe_b64encode(self.digests([b"mark"])).decode()[:_MARK_LENGTH]
        self.prefix = mark + UNKEYED

    def digests(self, values: Iterable[bytes]) -> bytes:
        """Eight bytes for each value, end to end."""
        copy, found = self._hash.copy, []
        for value in values:
            keyed = copy()
            keyed.update(value)
            found.append(keyed.digest())
        return b"".join(found)

    def of_each(self, hashes: Longs) -> Longs:
        """Half of an AES block for each, since one call then keys them all."""
        from cryptography.hazmat.primitives import ciphers  # which a command can do without

        secret = self.digests([b"first half", b"second half"])
        cipher = ciphers.Cipher(ciphers.algorithms.AES(secret), ciphers.modes.ECB())
        blocks = hashes.astype("<i8").repeat(2).tobytes()
        return np.frombuffer(cipher.encryptor().update(blocks), "<i8")[::2].copy()

    def of_names(self, names: Iterable[str]) -> NDArray[np.uint64]:
        values = [name.encode(errors="surrogatepass") for name in names]
        return np.frombuffer(self.digests(values), ">u8").astype(np.uint64)

    def of_ids(self, ids: Ids) -> Ids:
        """Only those that were made from a file's clicks change."""
        rows = np.flatnonzero(np.strings.startswith(ids, UNKEYED))
        rows = rows[[bool(_UNKEYED_ID(id)) for id in ids[rows].tolist()]] if len(rows) else rows
        if not len(rows):
            return ids
        plain = b"".join(base64.urlsafe_b64decode(f"{id[1:]}=") for id in ids[rows].tolist())
        keyed = ids.copy()
        keyed[rows] = spelled(self.of_each(np.frombuffer(plain, "<i8")), self.prefix)
        return keyed
