"""The history's SQLite file. Trouble with it costs history, never a run."""

import atexit
import contextlib
import json
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from orttui.report.result_json import migrated_details

T = TypeVar("T")
_RESULT_COLUMNS = """
  binary TEXT, name TEXT, run INTEGER, outcome TEXT, ms INTEGER, seed INTEGER, binary_time INTEGER,
  output_file TEXT, output_offset INTEGER, output_length INTEGER, details TEXT"""
# A new file goes through the same steps as an old one. A released step never changes.
_STEPS = (
    f"""
    CREATE TABLE runs (
      id INTEGER PRIMARY KEY AUTOINCREMENT, started REAL, pid INTEGER, filter TEXT, seed INTEGER,
      selection BLOB, scope TEXT, counts TEXT, verdict TEXT, errors TEXT, output_folder TEXT, output_bytes INTEGER);
    CREATE TABLE results ({_RESULT_COLUMNS}, PRIMARY KEY (run, binary, name)) WITHOUT ROWID;
    CREATE TABLE latest ({_RESULT_COLUMNS}, took INTEGER, PRIMARY KEY (binary, name)) WITHOUT ROWID;
    CREATE TABLE filters (text TEXT PRIMARY KEY, used REAL)
    """,
    # The last statement brings back the results that format 1 had replaced with a cancelled run's.
    """
    ALTER TABLE runs ADD COLUMN state TEXT NOT NULL DEFAULT 'running';
    ALTER TABLE runs ADD COLUMN options TEXT NOT NULL DEFAULT '{}';
    ALTER TABLE runs ADD COLUMN shard TEXT;
    ALTER TABLE runs ADD COLUMN git_commit TEXT NOT NULL DEFAULT '';
    ALTER TABLE runs ADD COLUMN seconds REAL NOT NULL DEFAULT 0;
    ALTER TABLE runs ADD COLUMN part TEXT NOT NULL DEFAULT '';
    ALTER TABLE runs ADD COLUMN problems TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE latest ADD COLUMN gone INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX troubled ON latest (binary)
      WHERE outcome NOT IN ('pass', 'skip', 'disabled') OR details LIKE '%"flaked"%';
    CREATE TABLE processes (run INTEGER, number INTEGER, binary TEXT, seed INTEGER, names BLOB,
      PRIMARY KEY (run, number));
    CREATE TABLE failed_builds (binary TEXT PRIMARY KEY, binary_time INTEGER);
    UPDATE runs SET state = CASE WHEN verdict LIKE 'Cancelled%' THEN 'cancelled' ELSE 'finished' END
      WHERE verdict IS NOT NULL;
    INSERT OR REPLACE INTO latest
      SELECT earlier.*, latest.took, 0 FROM latest JOIN results AS earlier
      ON earlier.binary = latest.binary AND earlier.name = latest.name AND earlier.run IN (SELECT id FROM runs)
      WHERE latest.outcome = 'not-run' AND latest.details LIKE '%the run was cancelled%'
      AND earlier.outcome != 'not-run' ORDER BY earlier.run
    """,
    # A result of an earlier format names its program only by a time, so it counts as out of date.
    """
    DROP INDEX troubled;
    DROP TABLE failed_builds;
    CREATE TABLE builds (binary TEXT PRIMARY KEY, started_ns INTEGER, program_id INTEGER);
    ALTER TABLE runs ADD COLUMN skipped_build INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE results RENAME COLUMN binary_time TO program_id;
    ALTER TABLE latest RENAME COLUMN binary_time TO program_id;
    ALTER TABLE results ADD COLUMN flaked INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE latest ADD COLUMN flaked INTEGER NOT NULL DEFAULT 0;
    UPDATE results SET details = migrated(details), flaked = has_flaked(details) WHERE details IS NOT NULL;
    UPDATE latest SET details = migrated(details), flaked = has_flaked(details) WHERE details IS NOT NULL;
    CREATE INDEX troubled ON latest (binary) WHERE outcome NOT IN ('pass', 'skip', 'disabled') OR flaked
    """,
)
FORMAT_VERSION = len(_STEPS)


def _version(connection: sqlite3.Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise OSError(f"it has format version {version}, from a newer orttui")
    return version


def _upgrade(connection: sqlite3.Connection) -> None:
    """All of it or none. Another orttui may be doing the same."""
    with contextlib.suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA journal_mode = WAL")
    connection.create_function("migrated", 1, lambda text: json.dumps(migrated_details(json.loads(text))))
    connection.create_function("has_flaked", 1, lambda text: "flaked" in json.loads(text))
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for step in _STEPS[_version(connection) :]:
            for statement in step.split(";"):
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


class Database:
    """One connection that all threads share. If the file cannot be used, it goes on in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.trouble = ""
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def _connect(self, target: Path | str) -> sqlite3.Connection:
        connection = sqlite3.connect(target, timeout=30, check_same_thread=False, isolation_level="IMMEDIATE")
        try:
            if _version(connection) < FORMAT_VERSION:
                _upgrade(connection)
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
