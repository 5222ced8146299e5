"""A build's runs, each test's latest result, and earlier filters."""

import json
import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from orttui.model.events import RunError
from orttui.model.report import Report, RunSummary, Scope
from orttui.model.tests import Outcome, OutputRef, Result, TestId
from orttui.report.database import Database
from orttui.report.result_json import add_details, details_of
from orttui.system.process import is_running

_COLUMNS = "binary, name, outcome, ms, seed, binary_time, output_file, output_offset, output_length, details"
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_FILTERS_KEPT = 100
_FEW_TESTS = 200


class History:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = Database(folder / "history.sqlite")
        self._prefix = f"{folder}{os.sep}"

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self.database.transact(lambda db: db.execute(query, values).fetchall())

    def begin_run(self, text: str, seed: int, selection: Sequence[TestId], scope: Scope) -> tuple[int, Path]:
        """The new run's number, and the folder for its output."""
        name = f"output/{os.urandom(6).hex()}"
        packed = zlib.compress(json.dumps(selection).encode(), 1)
        insert = "INSERT INTO runs (started, pid, filter, seed, selection, scope, output_folder) VALUES (?,?,?,?,?,?,?)"
        values = (time.time(), os.getpid(), text, seed, packed, json.dumps(scope), name)
        run = self.database.transact(lambda db: db.execute(insert, values).lastrowid or 0)
        return run, self.folder / name

    def add_results(self, run: int, results: Sequence[Result]) -> None:
        rows = []
        for result in results:
            path, offset, length = result.output or ("", 0, 0)
            details = details_of(result)
            rows.append((
                run, *result.id, result.outcome.value, result.ms, result.seed, result.binary_time,
                path.removeprefix(self._prefix), offset, length, json.dumps(details) if details else None,
            ))  # fmt: skip
        marks = ",".join(f"?{number}" for number in range(1, 12))
        # A test that did not run keeps its remembered time.
        took = """CASE WHEN ?4 IN ('not-run', 'disabled', 'error')
                  THEN (SELECT took FROM latest WHERE binary = ?2 AND name = ?3) ELSE ?5 END"""

        def insert(db: sqlite3.Connection) -> None:
            db.executemany(f"INSERT OR REPLACE INTO results (run, {_COLUMNS}) VALUES ({marks})", rows)
            db.executemany(f"INSERT OR REPLACE INTO latest (run, {_COLUMNS}, took) VALUES ({marks}, {took})", rows)

        self.database.transact(insert)

    def end_run(self, run: int, report: Report, output_bytes: int) -> None:
        self._rows(
            "UPDATE runs SET counts = ?, verdict = ?, errors = ?, output_bytes = ? WHERE id = ?",
            json.dumps(report.counts), report.verdict_line, json.dumps(report.errors), output_bytes, run,
        )  # fmt: skip

    def _results(self, rows: list[Any]) -> dict[TestId, Result]:
        results = {}
        paths: dict[str, str] = {}
        for binary, name, outcome, ms, seed, binary_time, file, offset, length, details in rows:
            test = TestId(paths.setdefault(binary, binary), name)
            result = results[test] = Result(test, _OUTCOMES[outcome], ms, seed=seed, binary_time=binary_time)
            if file:
                result.output = OutputRef(paths.setdefault(file, self._prefix + file), offset, length)
            if details:
                add_details(result, json.loads(details))
        return results

    def latest(self, *, only_trouble: bool = False) -> dict[TestId, Result]:
        condition = "WHERE outcome NOT IN ('pass', 'skip', 'disabled')" if only_trouble else ""
        return self._results(self._rows(f"SELECT {_COLUMNS} FROM latest {condition}"))

    def results_of(self, run: int) -> dict[TestId, Result]:
        return self._results(self._rows(f"SELECT {_COLUMNS} FROM results WHERE run = ?", run))

    def selection_of(self, run: int) -> list[TestId]:
        rows = self._rows("SELECT selection FROM runs WHERE id = ? AND selection IS NOT NULL", run)
        return [TestId(*test) for (packed,) in rows for test in json.loads(zlib.decompress(packed))]

    def scope_of(self, run: int) -> Scope:
        for (text,) in self._rows("SELECT scope FROM runs WHERE id = ?", run):
            whole_filter, groups = json.loads(text)
            return Scope(whole_filter, [(binary, suite) for binary, suite in groups])
        return Scope(False, [])

    def errors_of(self, run: int) -> list[RunError]:
        rows = self._rows("SELECT errors FROM runs WHERE id = ?", run)
        return [RunError(*error) for (text,) in rows for error in json.loads(text or "[]")]

    def runs(self) -> list[RunSummary]:
        """The newest first."""
        rows = self._rows(
            "SELECT id, started, filter, seed, counts, verdict FROM runs WHERE selection IS NOT NULL ORDER BY id DESC"
        )
        return [
            RunSummary(run, started, text, seed, json.loads(counts or "{}"), verdict or "")
            for run, started, text, seed, counts, verdict in rows
        ]

    def remembered_ms(self, tests: Collection[TestId]) -> dict[TestId, int]:
        query = "SELECT binary, name, took FROM latest WHERE took IS NOT NULL"
        if len(tests) > _FEW_TESTS:
            rows = self._rows(query)
        else:
            rows = [row for test in tests for row in self._rows(f"{query} AND binary = ? AND name = ?", *test)]
        return {TestId(binary, name): took for binary, name, took in rows}

    def remember_filter(self, text: str) -> None:
        self._rows("INSERT OR REPLACE INTO filters VALUES (?, ?)", text, time.time())
        self._rows(
            "DELETE FROM filters WHERE text NOT IN (SELECT text FROM filters ORDER BY used DESC LIMIT ?)",
            _FILTERS_KEPT,
        )

    def filters(self) -> list[str]:
        """The newest first."""
        return [text for (text,) in self._rows("SELECT text FROM filters ORDER BY used DESC")]

    def prune(self, keep_runs: int, keep_bytes: int) -> None:
        """Spares the newest run, runs in progress, and, while there is room, each test's latest output."""
        rows = self._rows(
            "SELECT id, pid, verdict, output_folder, output_bytes, selection IS NULL FROM runs ORDER BY id DESC"
        )
        in_use = {run for (run,) in self._rows("SELECT DISTINCT run FROM latest")} if len(rows) > keep_runs else set()
        used = 0
        for age, (run, pid, verdict, name, size, forgotten) in enumerate(rows):
            if verdict is None and is_running(pid):
                continue
            folder = self.folder / name
            size = sum(path.stat().st_size for path in folder.glob("*")) if size is None else size
            used += size
            if age >= keep_runs and not forgotten:
                self._rows("DELETE FROM results WHERE run = ?", run)
                self._rows("UPDATE runs SET selection = NULL WHERE id = ?", run)
            unwanted = age >= keep_runs and (run not in in_use or not size)
            if unwanted or (age and size and used > keep_bytes):
                shutil.rmtree(folder, ignore_errors=True)
                used -= size
                self._rows(
                    "DELETE FROM runs WHERE id = ?" if unwanted else "UPDATE runs SET output_bytes = 0 WHERE id = ?",
                    run,
                )
