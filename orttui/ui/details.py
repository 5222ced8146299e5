"""The words above the output: what the row under the cursor is, and why."""

from pathlib import PurePath

from orttui.model.report import pass_rate, status_of
from orttui.model.tests import Expected, Judged, Outcome, TestId, Verdict
from orttui.model.text import count, duration
from orttui.ui.looks import Piece, group_look, result_look, tally
from orttui.ui.widgets.output_text import FAILURE_SEARCH_BYTES
from orttui.workspace.board import Board, Group, State


def place(file: str, line: int) -> str:
    return f"{PurePath(file).name}:{line}" if file else ""


def _why(text: str, file: str, line: int, tone: str) -> list[Piece]:
    return [(f"\n{text}", tone), (f"  {place(file, line)}", "dim")]


def _result_pieces(judged: Judged, stale: bool, brief: bool) -> list[Piece]:
    result, judgement = judged
    tone = result_look(judged)[1]
    facts = [duration(result.ms / 1000)] * (result.outcome not in (Outcome.DISABLED, Outcome.NOT_RUN))
    facts += [f"seed {result.seed}"] * (result.seed is not None) + [
        pass_rate(result),
        "older than its binary" * stale,
    ]
    pieces = [(f"\n{status_of(judged)}", tone), ("".join(f" · {fact}" for fact in facts if fact), "dim")]
    plain = judgement.verdict is Verdict.UNEXPECTED and not judgement.file
    if judgement.reason and not plain:
        pieces += _why(judgement.reason, judgement.file, judgement.line, tone)
    if judgement.hint:
        pieces.append((f"\n{judgement.hint[:400]}", ""))
    if result.outcome is Outcome.PASS:
        pieces += [(f"\n* {notice}", "warn") for notice in result.notices]
    if result.note:
        pieces.append((f"\n{result.note[:1500]}", "" if result.outcome is Outcome.SKIP else tone))
    # In little room, the output itself shows the first failure.
    in_output = brief and (result.output is None or result.output.length < FAILURE_SEARCH_BYTES)
    for first in () if in_output else result.failures[:1]:
        more = f"  (first of {len(result.failures)} failures)" * (len(result.failures) > 1)
        pieces += [
            (f"\n{place(first.file, first.line) or 'Failure'}", "bad"),
            (more, "dim"),
            (f"\n{first.text[:1500]}", ""),
        ]
    return pieces


def test_details(board: Board, test: TestId, declared: str, *, brief: bool) -> list[Piece]:
    pieces = [(test.name, "strong"), (f"  {declared}", "dim")]
    if judged := board.results.get(test):
        return pieces + _result_pieces(judged, board.is_stale(test), brief)
    state, expectation = board.state(test), board.expectation(test)
    pieces.append((f"\n{'no result yet' if state is State.NONE else state}", "dim"))
    if expectation.expected is not Expected.PASS:
        pieces += _why(
            f"expected {expectation.expected}: {expectation.reason}",
            expectation.file,
            expectation.line,
            "warn",
        )
    return pieces


def group_details(group: Group) -> list[Piece]:
    symbol, tone = group_look(group)
    pieces = [
        (f"{symbol} ", tone),
        (group.label, "strong"),
        (f"\n{count(group.size, 'test')} ", ""),
        *tally(group),
    ]
    if group.expected_failures:
        pieces.append((f"\n{group.expected_failures} expected to fail in this variant", "warn"))
    return pieces + [(f"\n{group.note}", "")] * bool(group.note)
