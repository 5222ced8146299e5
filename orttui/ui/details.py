"""The words beside the tree: what the row under the cursor is, and why."""

from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import nlargest
from pathlib import PurePath

from orttui.catalog.catalog import Catalog
from orttui.controller.result_tree import Group, ResultTree, State
from orttui.expect.summary import summarise
from orttui.model.coverage import places_line
from orttui.model.report import pass_rate, status_of
from orttui.model.sessions import Sessions, places_of, provider_word
from orttui.model.tests import FAILING, UNRUN, Expectation, Expected, Judged, Outcome, TestId, Verdict
from orttui.model.text import count, duration, one_line
from orttui.read.frames import Frame
from orttui.ui.looks import Piece, result_look, tally
from orttui.ui.places import frame_of_result
from orttui.ui.widgets.test_tree import TestTree

Line = list[Piece]
_LISTED = 8
_FAILURES_GROUPED = 200
_READ_ONE_BY_ONE = 500


def place(file: str, line: int) -> str:
    return f"{PurePath(file).name}:{line}" if file else ""


def joined(lines: Iterable[Line]) -> list[Piece]:
    return [piece for line in lines if line for piece in (("\n", ""), *line)][1:]


def _fact(name: str, value: str, tone: str = "") -> Line:
    return [(f"{name} ", "dim"), (value, tone)] if value else []


def _side_by_side(*facts: Line) -> Line:
    return [piece for fact in facts if fact for piece in (("   ", ""), *fact)][1:]


def _session_lines(sessions: Sessions | None) -> list[Line]:
    if sessions is None or not (sessions.opened or sessions.ran_nothing or sessions.optimisers):
        return []
    if sessions.ran_nothing:
        why = "no provider took its model" if sessions.opened else "it opened no session"
        return [[(f"It passed, but ran nothing: {why}.", "warn")]]
    opened = _fact("sessions", f"{sessions.opened:,}")
    return [
        _side_by_side(_fact("ran on", ", ".join(places_of(sessions)), "note"), opened),
        _fact("fell back to the CPU from", ", ".join(map(provider_word, sessions.fell_back)), "warn"),
        _fact("changed by", ", ".join(sessions.optimisers)),
    ]


def _result_lines(judged: Judged, stale: bool, frame: Frame | None) -> list[Line]:
    result, judgement = judged
    tone, lines = result_look(judged)[1], []
    seed = "" if result.seed is None else str(result.seed)
    if (result.flaked or result.outcome) in FAILING:
        summary = summarise(result)
        values = _fact("expected", summary.expected), _fact("actual", summary.actual, tone)
        short = len(summary.expected + summary.actual) < 50
        if result.failed_as is Outcome.CRASH:
            frame = frame or frame_of_result(None, result, b"")
        where = one_line(f"{frame.file_name}:{frame.line} {frame.function}", 72) if frame else ""
        lines += [[(summary.cause, tone)], _fact("at", where, "note"), _fact("provider", summary.provider)]
        lines += [_side_by_side(*values)] if short else values
        seed, more = summary.seed, f"and {count(summary.others, 'more failure')}" if summary.others else ""
    else:
        lines, more = [[(result.note[:1500], "")] if result.note else []], ""
    facts = [f"seed {seed}" if seed else "", "" if result.outcome in UNRUN else duration(result.ms / 1000), more]
    facts += [pass_rate(result), "out of date" if stale else ""]
    lines.append([(status_of(judged), tone), ("".join(f" · {fact}" for fact in facts if fact), "dim")])
    if judgement.reason and (judgement.file or judgement.verdict is not Verdict.UNEXPECTED):
        lines.append(
            [(judgement.reason, "" if judgement.red else tone), (f"  {place(judgement.file, judgement.line)}", "dim")]
        )
    lines.append([(judgement.hint[:400], "")] if judgement.hint else [])
    lines += _session_lines(result.sessions)
    return lines + [[(f"* {notice}", "warn")] for notice in result.notices if result.outcome is Outcome.PASS]


def _expectation_lines(state: State, expectation: Expectation) -> list[Line]:
    usual = expectation.expected is Expected.PASS
    now = [(f"{'no result yet' if state is State.NONE else state} · ", "dim")]
    why = (
        []
        if usual
        else [(f": {expectation.reason}", "warn"), (f"  {place(expectation.file, expectation.line)}", "dim")]
    )
    return [[*now, (f"expected: {expectation.word}", "dim" if usual else "warn"), *why]]


def test_details(
    results: ResultTree, test: TestId, operators: Sequence[str], chosen: str, frame: Frame | None
) -> list[Piece]:
    """`frame` is where a debugger saw it fail."""
    if judged := results.result(test):
        lines = _result_lines(judged, results.is_stale(judged), frame)
        if judged.result.sessions:
            operators = sorted({*operators, *judged.result.sessions.operators})
    else:
        lines = _expectation_lines(results.state(test), results.expectation(test))
    return joined([*lines, _fact("chosen:", chosen, "note"), _fact("operators", ", ".join(operators))])


def registration_note(catalog: Catalog | None, test: TestId) -> list[Piece]:
    binary = catalog.by_name.get(test.binary) if catalog else None
    unregistered = "CTest does not run it, so a whole run leaves it out."
    note = "" if binary is None else binary.note if binary.is_registered(test.name) else unregistered
    return [(f"\n{note}", "dim")] if note else []


def group_details(tree: TestTree, group: Group) -> list[Piece]:
    size, counts, stale, failures = tree.totals(group)
    facts = [f"{failures:,} expected to fail" if failures else "", f"{stale:,} out of date" if stale else ""]
    facts.append(duration(group.ms / 1000) if group.ms and size == group.size else "")
    first = [(count(size, "test"), ""), *tally(counts), ("".join(f" · {fact}" for fact in facts if fact), "dim")]
    cause = [] if group.binary else [(group.label.partition(": ")[2], "")]
    return joined([cause, first, [(group.note, "")] if group.note else []])


def _section(title: str, rows: Sequence[tuple[str, str, str]]) -> list[Line]:
    """Each row has a figure, a text and its tone."""
    width = max((len(figure) for figure, _, _ in rows), default=0)
    lines = [[(f"  {figure:>{width}}  ", "dim"), (text, tone)] for figure, text, tone in rows[:_LISTED]]
    more = [[(f"  and {len(rows) - _LISTED:,} more", "dim")]] if rows[_LISTED:] else []
    return [[(title, "strong")], *lines, *more, [("", "")]] if rows else []


def _counted(values: Iterable[str], tone: str = "") -> list[tuple[str, str, str]]:
    return [(f"{number:,}", value, tone) for value, number in Counter(filter(None, values)).most_common()]


def group_summary(tree: TestTree, group: Group) -> list[Piece]:
    """A binary may hold 50,000 tests, so a large one is read suite by suite."""
    results, facts = tree.results, tree.facts
    leaves = [leaf for leaf in group.leaves() if tree.shown_size(leaf)]
    lines: list[Line] = []
    for title, state, tone in (("Unexpected", State.RED, "bad"), ("Expected failures", State.XFAIL, "warn")):
        tests = (test for leaf in leaves if leaf.counts[state] for test in tree.tests_in(leaf))
        failed = [results.results[test] for test in tests if results.state(test) is state][:_FAILURES_GROUPED]
        causes = (
            judgement.reason if state is State.XFAIL else summarise(result).cause or judgement.reason
            for result, judgement in failed
        )
        lines += _section(title, _counted(causes, tone))
    ended = (results.result(test) for leaf in leaves if leaf.counts.total() for test in tree.tests_in(leaf))
    if places := places_line(judged.result for judged in ended if judged):
        lines += [[("Ran on  ", "strong"), (places, "")], [("", "")]]
    if group.children and group.binary and tree.shown_size(group) > _READ_ONE_BY_ONE:
        whole = (leaf for leaf in leaves if leaf.ms and tree.shown_size(leaf) == leaf.size)
        slow = nlargest(_LISTED, whole, key=lambda leaf: leaf.ms)
        lines += _section("Slowest suites", [(duration(leaf.ms / 1000), leaf.label, "") for leaf in slow])
        large = nlargest(_LISTED, leaves, key=tree.shown_size)
        return joined(
            lines + _section("Largest suites", [(f"{tree.shown_size(leaf):,}", leaf.label, "") for leaf in large])
        )
    shown = list(tree.tests_in(group))
    timed = [judged.result for judged in filter(None, map(results.result, shown)) if judged.result.ms]
    slowest = nlargest(3, timed, key=lambda result: result.ms)
    lines += _section("Slowest", [(duration(result.ms / 1000), tree.label(result.id), "") for result in slowest])
    predicted = (results.expectation(test) for test in shown if not results.result(test))
    unusual = (
        f"{expectation.word}: {expectation.reason}"
        for expectation in predicted
        if expectation.expected is not Expected.PASS
    )
    lines += _section("Expected", _counted(unusual, "warn"))
    if facts:
        lines += _section(
            "Operators", _counted(name for test in shown for name in (facts.operators or {}).get(test, ()))
        )
        lines += _section(
            "Files",
            _counted(
                case.file.replace("\\", "/").rpartition("/")[2] for case in map(facts.catalog.case, shown) if case
            ),
        )
    return joined(lines)
