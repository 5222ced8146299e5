"""The history's SQLite file. Trouble with it costs history, never a run."""

import atexit
import contextlib
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
FORMAT_VERSION = 1
_RESULT_COLUMNS = """
  binary TEXT, name TEXT, run INTEGER, outcome TEXT, ms INTEGER, seed INTEGER, binary_time INTEGER,
  output_file TEXT, output_offset INTEGER, output_length INTEGER, details TEXT"""
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT, started REAL, pid INTEGER, filter TEXT, seed INTEGER,
  selection BLOB, scope TEXT, counts TEXT, verdict TEXT, errors TEXT, output_folder TEXT, output_bytes INTEGER);
CREATE TABLE IF NOT EXISTS results ({_RESULT_COLUMNS}, PRIMARY KEY (run, binary, name)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS latest ({_RESULT_COLUMNS}, took INTEGER, PRIMARY KEY (binary, name)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS filters (text TEXT PRIMARY KEY, used REAL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.trouble = ""
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def _connect(self, target: Path | str) -> sqlite3.Connection:
        connection = sqlite3.connect(target, timeout=30, check_same_thread=False, isolation_level="IMMEDIATE")
        try:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise OSError(f"it has format version {version}, from a newer orttui")
            if version == 0:
                with contextlib.suppress(sqlite3.OperationalError):  # another orttui is doing the same
                    connection.execute("PRAGMA journal_mode = WAL")
                connection.executescript(_SCHEMA)
            connection.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            connection.close()
            raise
        return connection

    def _set_aside(self, error: Exception) -> None:
        kept = self.path.with_name(f"{self.path.name}.damaged-{int(time.time())}")
        for suffix in ("", "-wal", "-shm"):
            with contextlib.suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").replace(f"{kept}{suffix}")
        self.trouble = f"{self.path}: the history was damaged ({error}). It is kept as {kept.name}; a new one begins."

    def _attempt(self, work: Callable[[sqlite3.Connection], T]) -> T:
        if self._connection is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = self._connect(self.path)
            atexit.register(self.close)  # closing folds the write-ahead log into the one file
        with self._connection:
            return work(self._connection)

    def transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._lock:
            try:
                try:
                    return self._attempt(work)
                except sqlite3.DatabaseError as error:
                    if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                        raise
                    self.close()
                    self._set_aside(error)
                    return self._attempt(work)
            except (sqlite3.DatabaseError, OSError) as error:
                self.close()
                self.trouble = f"{self.path}: the history can't be used, so results are not saved: {error}"
                self._connection = self._connect(":memory:")
                return self._attempt(work)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None
