"""Gives each of the cases that share a name its own result. gtest runs them all, in the order of their rows."""

from collections import Counter
from collections.abc import Sequence

from orttui.model.binary import Binary
from orttui.model.tests import Outcome, Result, TestId
from orttui.read.account import Account
from orttui.read.records import ProcessRecord


def by_row(process: ProcessRecord, binary: Binary) -> ProcessRecord:
    seen: Counter[str] = Counter()

    def renamed(result: Result) -> Result:
        if not (rows := binary.namesakes.get(result.id.name)):
            return result
        seen[rows[0]] += 1
        return result._replace(id=TestId(binary.name, rows[(seen[rows[0]] - 1) % len(rows)]))

    attempts = tuple(map(renamed, process.attempts))
    return process._replace(
        attempts=attempts,
        open_test=process.open_test and renamed(process.open_test),
        asked=tuple(binary.with_namesakes(process.asked or ())),
    )


def only_asked(account: Account, process: ProcessRecord, binary: Binary, names: Sequence[str]) -> Account:
    """A case that comes after a namesake which ends the process can never be reached."""
    asked = set(names)
    blocked = binary.namesakes.get(process.open_test.id.name, ()) if process.open_test else ()
    note = "an earlier case of the same name ends the process"
    results = [result for result in account.results if result.id.name in asked]
    left = [name for name in account.unreached if name in asked]
    results += [Result(TestId(binary.name, name), Outcome.NOT_RUN, note=note) for name in left if name in blocked]
    return account._replace(results=tuple(results), unreached=tuple(name for name in left if name not in blocked))
