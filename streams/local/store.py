"""A server's folder: its RocksDB database, and the orders that `wornpath forget` leaves there.

format         the version of all that is stored
visitor-key    the key that hashes visitors, unless a setting gives one
OWNER/NAME     a value of a stage, or of the files' positions
~OWNER/NAME    an archived value, which is not loaded at the start
"""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from itertools import takewhile
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from rocksdict import (
    BlockBasedOptions,
    BottommostLevelCompaction,
    Cache,
    CompactOptions,
    DBCompactionStyle,
    DBCompressionType,
    Options,
    Rdict,
    WriteBatch,
    WriteOptions,
)

from mining.packing import NewerVersion
from streams.config.settings import Settings, home_of
from streams.errors import UserError
from streams.runtime.changelog import ARCHIVE, FORMAT, archive_key

_KEY = b"visitor-key"

Writes = Mapping[str, bytes | None]


def folder_of(settings: Settings) -> Path:
    return home_of(settings) / "server"


@contextmanager
def open_store(settings: Settings) -> Iterator[Store]:
    folder = folder_of(settings)
    lock = FileLock(folder / "lock", blocking=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "forget").mkdir(exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UserError(f"another server is using {folder}; stop it, or set data_dir") from None
    except OSError as error:
        raise UserError(f"cannot use {folder}: {error.strerror}; set data_dir") from None
    try:
        with closing(Store(folder)) as store:
            yield store
    finally:
        lock.release()


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with self._failing("open"):
            self._db = Rdict(str(folder / "state"), _options())
            found = int(self._db.get(b"format") or FORMAT)
        if found > FORMAT:
            self.close()
            raise UserError(str(NewerVersion(f"the state in {folder}, in format {found}")))

    def visitor_key(self) -> str:
        """A new one is stored before anything that is made with it."""
        with self._failing("write to"):
            if _KEY not in self._db:
                self._db[_KEY] = secrets.token_hex(32).encode()
            key: Any = self._db[_KEY]
        return str(key, "ascii")

    def load(self) -> dict[str, dict[str, bytes]]:
        """By owner, every value but the archived."""
        stored: dict[str, dict[str, bytes]] = defaultdict(dict)
        items: Any = self._db.items()
        with self._failing("read"):
            for key, value in takewhile(lambda item: item[0] < ARCHIVE, items):
                owner, _, name = key.decode().partition("/")
                stored[owner][name] = value
        return stored

    def archive(self, owner: str, name: str) -> bytes | None:
        with self._failing("read"):
            value: bytes | None = self._db.get(archive_key(f"{owner}/{name}"))
        return value

    def commit(self, writes: Mapping[str, Writes], archived: Mapping[str, Writes]) -> None:
        """Store all the owners' changes or none, so that a loss of power keeps them."""
        batch, options = WriteBatch(raw_mode=True), WriteOptions()
        options.sync = True
        batch.put(b"format", b"%d" % FORMAT)
        for changes, key_of in ((writes, str.encode), (archived, archive_key)):
            for owner, own in changes.items():
                for name, value in own.items():
                    if value is None:
                        batch.delete(key_of(f"{owner}/{name}"))
                    else:
                        batch.put(key_of(f"{owner}/{name}"), value)
        with self._failing("write to"):
            self._db.write(batch, options)

    def erase(self) -> None:
        """Rid the files of all that was deleted or replaced."""
        options = CompactOptions()
        options.set_bottommost_level_compaction(BottommostLevelCompaction.force())
        with self._failing("write to"):
            self._db.flush()
            self._db.compact_range(None, None, options)

    def close(self) -> None:
        with suppress(Exception):  # after a failed write it fails again, and all is in its log
            self._db.close()

    @contextmanager
    def _failing(self, doing: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict has no class of its own
            raise UserError(
                f"cannot {doing} {self._folder}: {error}; if the disk is full, free some space and "
                "start again, and the server goes on from its last commit"
            ) from error


def orders_to_forget(settings: Settings) -> dict[Path, str]:
    """The sites, by the file to delete once that is committed."""
    return {path: path.read_text("utf-8") for path in folder_of(settings).glob("forget/*.site")}


def order_to_forget(site: str, settings: Settings) -> None:
    order = folder_of(settings) / "forget" / sha256(site.encode()).hexdigest()
    try:
        order.write_text(site, "utf-8")
        order.chmod(0o644)  # the folder guards it, and the server may be another user
        order.rename(order.with_suffix(".site"))
    except OSError as error:
        raise UserError(
            f"cannot write to {order.parent}: {error.strerror}; give the server's data_dir and name"
        ) from None


def _options() -> Options:
    """For state that is rewritten often, and history that is read in long runs."""
    options, blocks = Options(raw_mode=True), BlockBasedOptions()
    blocks.set_block_cache(Cache(2**20))
    options.set_block_based_table_factory(blocks)
    options.set_write_buffer_size(4 * 2**20)
    options.set_compaction_style(DBCompactionStyle.universal())
    options.set_compression_type(DBCompressionType.none())
    options.set_max_open_files(64)
    options.set_max_manifest_file_size(2**20)
    options.set_max_log_file_size(2**18)
    options.set_keep_log_file_num(2)
    return options
