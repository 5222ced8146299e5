"""A build's runs, each test's latest result, and earlier filters."""

import json
import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from orttui.model.events import ProcessTests, RunError
from orttui.model.machine import Problem
from orttui.model.report import Report, RunSummary, Scope
from orttui.model.standing import RunState
from orttui.model.tests import Ending, Outcome, OutputRef, Result, TestId
from orttui.report.database import Database
from orttui.report.result_json import details_of, with_details

_COLUMNS = "binary, name, outcome, ms, seed, program_id, output_file, output_offset, output_length, details"
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_FILTERS_KEPT = 100
_FEW_TESTS = 200
_CLOCK_SECONDS = 1  # the system gives its boot time in whole seconds


def _packed(value: object) -> bytes:
    return zlib.compress(json.dumps(value).encode(), 1)


def _is_running(pid: int, started: float) -> bool:
    """A process that began after the run did has only inherited its id."""
    try:
        process = psutil.Process(pid)
        return process.create_time() <= started + _CLOCK_SECONDS and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def replaces_earlier(result: Result) -> bool:
    """A run that is stopped before a test ends says nothing about it, so its earlier result stands."""
    return result.ending is not Ending.CANCELLED


class Earlier(NamedTuple):
    """The little that a run needs to know of a test's latest result."""

    outcome: Outcome
    took_ms: int | None


class LastBuild(NamedTuple):
    """When orttui last began a successful build of a program, and what that left."""

    started_ns: int
    program_id: int


class OpenError(NamedTuple):
    """An error outside tests that no later run has cleared."""

    run: int
    error: RunError
    suspects: dict[TestId, int | None]
    """The tests that ran with it and not since, each with its seed."""


class History:
    """The stored runs of one build, as one variant."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = Database(folder / "history.sqlite")
        self._prefix = f"{folder}{os.sep}"
        self._listing_checked: object = None

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self.database.transact(lambda db: db.execute(query, values).fetchall())

    def begin_run(
        self, report: Report, text: str, selection: Sequence[TestId], scope: Scope, options: dict[str, Any]
    ) -> tuple[int, Path]:
        """The new run's number, and the folder for its output."""
        name = f"output/{os.urandom(6).hex()}"
        values = {
            "started": time.time(),
            "pid": os.getpid(),
            "filter": text,
            "seed": report.seed,
            "selection": _packed(selection),
            "scope": json.dumps(scope),
            "output_folder": name,
            "options": json.dumps(options),
            "shard": report.shard and str(report.shard),
            "part": report.part,
            "skipped_build": report.skipped_build,
        }
        insert = f"INSERT INTO runs ({', '.join(values)}) VALUES (:{', :'.join(values)})"
        run = self.database.transact(lambda db: db.execute(insert, values).lastrowid or 0)
        return run, self.folder / name

    def update_selection(self, run: int, report: Report, selection: Sequence[TestId], scope: Scope) -> None:
        update = "UPDATE runs SET selection = ?, scope = ?, part = ?, skipped_build = ? WHERE id = ?"
        self._rows(update, _packed(selection), json.dumps(scope), report.part, report.skipped_build, run)

    def add_results(self, run: int, results: Sequence[Result]) -> None:
        rows = []
        for result in results:
            path, offset, length = result.output or ("", 0, 0)
            details = details_of(result)
            rows.append((
                run, *result.id, result.outcome.value, result.ms, result.seed, result.program_id,
                path.removeprefix(self._prefix), offset, length, json.dumps(details) if details else None,
                bool(result.flaked),
            ))  # fmt: skip
        marks = ",".join(f"?{number}" for number in range(1, 13))
        # A test that did not run keeps its remembered time.
        took = """CASE WHEN ?4 IN ('not-run', 'disabled', 'error')
                  THEN (SELECT took FROM latest WHERE binary = ?2 AND name = ?3) ELSE ?5 END"""

        replacing = [row for row, result in zip(rows, results, strict=True) if replaces_earlier(result)]

        def insert(db: sqlite3.Connection) -> None:
            db.executemany(f"INSERT OR REPLACE INTO results (run, {_COLUMNS}, flaked) VALUES ({marks})", rows)
            db.executemany(
                f"INSERT OR REPLACE INTO latest (run, {_COLUMNS}, flaked, took) VALUES ({marks}, {took})", replacing
            )

        self.database.transact(insert)

    def add_processes(self, run: int, processes: Sequence[ProcessTests]) -> None:
        rows = [(run, number, binary, seed, _packed(names)) for number, binary, seed, names in processes]
        self.database.transact(lambda db: db.executemany("INSERT OR REPLACE INTO processes VALUES (?,?,?,?,?)", rows))

    def update_run(self, run: int, report: Report) -> None:
        """What must not be lost if the run is killed."""
        update = "UPDATE runs SET errors = ?, git_commit = ? WHERE id = ?"
        self._rows(update, json.dumps(list(report.errors)), report.commit, run)

    def end_run(self, run: int, report: Report, output_bytes: int) -> None:
        self.update_run(run, report)
        problems = json.dumps(report.problems)
        self._rows(
            "UPDATE runs SET state=?, counts=?, verdict=?, seconds=?, problems=?, output_bytes=? WHERE id = ?",
            report.state, json.dumps(report.counts), report.verdict_line, report.seconds, problems, output_bytes, run,
        )  # fmt: skip

    def _results(self, rows: list[Any]) -> dict[TestId, Result]:
        results = {}
        paths: dict[str, str] = {}
        for binary, name, outcome, ms, seed, program_id, file, offset, length, details in rows:
            test = TestId(paths.setdefault(binary, binary), name)
            output = OutputRef(paths.setdefault(file, self._prefix + file), offset, length) if file else None
            result = Result(test, _OUTCOMES[outcome], ms, output=output, seed=seed, program_id=program_id)
            results[test] = with_details(result, json.loads(details)) if details else result
        return results

    def latest(self, *, only_trouble: bool = False) -> dict[TestId, Result]:
        # Word for word that of the index, or SQLite would read every row.
        condition = "WHERE outcome NOT IN ('pass', 'skip', 'disabled') OR flaked"
        return self._results(self._rows(f"SELECT {_COLUMNS} FROM latest {condition if only_trouble else ''}"))

    def results_of(self, run: int) -> dict[TestId, Result]:
        return self._results(self._rows(f"SELECT {_COLUMNS} FROM results WHERE run = ?", run))

    def latest_since(self, run: int) -> dict[TestId, Result]:
        return self._results(self._rows(f"SELECT {_COLUMNS} FROM latest WHERE run >= ?", run))

    def first_open_run(self) -> int:
        """No run with a lower number will get another result."""
        rows = self._rows("SELECT id, state, pid, started FROM runs")
        still_going = [run for run, state, *owner in rows if state == RunState.RUNNING and _is_running(*owner)]
        return int(min(still_going, default=max((run for run, *_ in rows), default=0) + 1))

    def are_latest(self, run: int, tests: int) -> bool:
        """Whether all of this run's results are still the latest."""
        return bool(self._rows("SELECT count(*) FROM latest WHERE run = ?", run)[0][0] == tests)

    def last_failure(self, test: TestId) -> Result | None:
        failed = "(outcome IN ('fail', 'crash', 'timeout') OR flaked)"
        where = f"run IN (SELECT id FROM runs) AND binary = ? AND name = ? AND {failed}"
        rows = self._rows(f"SELECT {_COLUMNS} FROM results WHERE {where} ORDER BY run DESC LIMIT 1", *test)
        return self._results(rows).get(test)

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

    def problems_of(self, run: int) -> list[Problem]:
        rows = self._rows("SELECT problems FROM runs WHERE id = ?", run)
        return [Problem(*problem) for (text,) in rows for problem in json.loads(text)]

    def process_of(self, run: int, number: int) -> ProcessTests | None:
        rows = self._rows("SELECT binary, seed, names FROM processes WHERE run = ? AND number = ?", run, number)
        found = (ProcessTests(number, binary, seed, json.loads(zlib.decompress(names))) for binary, seed, names in rows)
        return next(found, None)

    def open_errors(self) -> list[OpenError]:
        """An error outside tests stands until every test that ran with it has been run again."""
        found = []
        suspects = "SELECT name, seed FROM latest WHERE binary = ? AND run = ? AND outcome != 'disabled'"
        for run, text in self._rows("SELECT id, errors FROM runs WHERE errors != '[]'"):
            by_binary: dict[str, dict[TestId, int | None]] = {}
            for error in (RunError(*fields) for fields in json.loads(text)):
                if error.binary not in by_binary:
                    rows = self._rows(suspects, error.binary, run)
                    by_binary[error.binary] = {TestId(error.binary, name): seed for name, seed in rows}
                if by_binary[error.binary]:
                    found.append(OpenError(run, error, by_binary[error.binary]))
        return found

    def runs(self, most: int = -1) -> list[RunSummary]:
        """The newest first."""
        query = """SELECT id, started, filter, seed, counts, verdict, state, shard, git_commit, options, seconds, part,
                   skipped_build, pid FROM runs WHERE selection IS NOT NULL ORDER BY id DESC LIMIT ?"""
        runs = []
        for *row, pid in self._rows(query, most):
            run = RunSummary(*row)
            state = RunState(run.state)
            if state is RunState.RUNNING and not _is_running(pid, run.started):
                state = RunState.KILLED
            counts, options = json.loads(str(run.counts or "{}")), json.loads(str(run.options))
            run = run._replace(verdict=run.verdict or "", skipped_build=bool(run.skipped_build))
            runs.append(run._replace(counts=counts, state=state, options=options))
        return runs

    def earlier(self, tests: Collection[TestId]) -> dict[TestId, Earlier]:
        query = "SELECT binary, name, outcome, took FROM latest"
        if len(tests) > _FEW_TESTS:
            rows = self._rows(query)
        else:
            rows = [row for test in tests for row in self._rows(f"{query} WHERE binary = ? AND name = ?", *test)]
        return {TestId(binary, name): Earlier(_OUTCOMES[outcome], took) for binary, name, outcome, took in rows}

    def seen_to_run(self) -> dict[TestId, list[str]]:
        """The operators and the optimisers in each test's latest sessions."""
        rows = self._rows(
            """SELECT binary, name, json_extract(details, '$.operators_run', '$.optimisers') FROM latest
               WHERE details IS NOT NULL"""
        )
        names = {text: [name for part in json.loads(text) for name in part or ()] for text in {row[2] for row in rows}}
        return {TestId(binary, name): names[text] for binary, name, text in rows}

    def note_vanished(self, listing: object, is_gone: Callable[[str, str], bool]) -> list[TestId]:
        """The tests that have gone since this was last asked. Their results stay, in case they come back."""
        if listing is self._listing_checked:
            return []
        self._listing_checked = listing
        rows = self._rows("SELECT binary, name FROM latest WHERE NOT gone AND outcome NOT IN ('not-run', 'disabled')")
        gone = [TestId(*row) for row in rows if is_gone(*row)]
        if gone:
            update = "UPDATE latest SET gone = 1 WHERE binary = ? AND name = ?"
            self.database.transact(lambda db: db.executemany(update, gone))
        return gone

    def gone(self) -> set[TestId]:
        return {TestId(*row) for row in self._rows("SELECT binary, name FROM latest WHERE gone")}

    def builds(self) -> dict[str, LastBuild]:
        """By the name of the binary."""
        rows = self._rows("SELECT binary, started_ns, program_id FROM builds")
        return {binary: LastBuild(started_ns, program_id) for binary, started_ns, program_id in rows}

    def add_builds(self, builds: Mapping[str, LastBuild]) -> None:
        rows = [(binary, *build) for binary, build in builds.items()]
        self.database.transact(lambda db: db.executemany("INSERT OR REPLACE INTO builds VALUES (?, ?, ?)", rows))

    def outside_changes(self) -> int:
        """A number that changes whenever another orttui writes here."""
        number: int = self._rows("PRAGMA data_version")[0][0]
        return number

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
            """SELECT id, pid, started, verdict, output_folder, output_bytes, selection IS NULL, errors
               FROM runs ORDER BY id DESC"""
        )
        in_use = {run for (run,) in self._rows("SELECT DISTINCT run FROM latest")} if len(rows) > keep_runs else set()
        used = 0
        for age, (run, pid, started, verdict, name, size, forgotten, errors) in enumerate(rows):
            if verdict is None and _is_running(pid, started):
                continue
            folder = self.folder / name
            size = sum(path.stat().st_size for path in folder.glob("*")) if size is None else size
            used += size
            if age >= keep_runs and not forgotten:
                self._rows("DELETE FROM results WHERE run = ?", run)
                self._rows("DELETE FROM processes WHERE run = ?", run)
                self._rows("UPDATE runs SET selection = NULL WHERE id = ?", run)
            unwanted = age >= keep_runs and (run not in in_use or not (size or errors != "[]"))
            if unwanted or (age and size and used > keep_bytes):
                shutil.rmtree(folder, ignore_errors=True)
                used -= size
                self._rows(
                    "DELETE FROM runs WHERE id = ?" if unwanted else "UPDATE runs SET output_bytes = 0 WHERE id = ?",
                    run,
                )
