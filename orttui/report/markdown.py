"""A report as a Markdown summary, for a CI job page or a pull request. Only what is red stands open."""

import re
from collections.abc import Iterator

from orttui.expect.summary import Summary, summarise
from orttui.model.report import Cause, Report, by_cause, pass_rate
from orttui.model.tests import Judged, Outcome, Verdict
from orttui.model.text import count, one_line

# GitHub takes 65,536 characters in a comment. The rest is left for the user's own words.
MOST_BYTES = 60_000
_MOST_ROWS = 25
_MOST_ERRORS = 10
_MOST_CAUSES = 20
_NAMES_SHOWN = 5


def _plain(text: str, width: int = 300) -> str:
    escaped = re.sub(r"([\\`*_\[\]|~$@#])", r"\\\1", one_line(text, width))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _code(text: str, width: int = 300) -> str:
    if not text.strip():
        return ""
    # In a table a pipe ends the cell even inside code, and a backslash before it would undo its escape.
    return "`" + re.sub(r"\\*\|", r"\\|", one_line(text, width).replace("`", "'")) + "`"


def _names(tests: list[Judged], separator: str = ", ") -> str:
    names = [_code(result.id.name, 150) for result, _ in tests[:_NAMES_SHOWN]]
    more = [f"and {len(tests) - _NAMES_SHOWN:,} more"] if len(tests) > _NAMES_SHOWN else []
    return separator.join(names + more)


def _row(summary: Summary, tests: list[Judged], *, with_hint: bool) -> str:
    result, judgement = tests[0]
    facts = {"provider": summary.provider, "expected": summary.expected, "actual": summary.actual, "seed": summary.seed}
    details = [f"{name} {_code(value, 100)}" for name, value in facts.items() if value]
    details += [_plain(pass_rate(result)), _code(judgement.hint) if with_hint else ""]
    cause = "<br>".join(filter(None, [_code(summary.cause, 400), ", ".join(filter(None, details))]))
    return f"| {_names(tests, '<br>')} | {cause} | {result.flaked or result.outcome} | {_code(result.id.binary, 80)} |"


def _red_cause(cause: Cause) -> Iterator[str]:
    yield f"\n### {len(cause.tests):,} {cause.label}: {_plain(cause.reason)}\n"
    if cause.hint:
        yield f"{_plain(cause.hint)}\n"
    if cause.label == Verdict.XPASS or cause.tests[0].result.outcome is Outcome.NOT_RUN:
        yield _names(cause.tests)
        return
    rows: dict[tuple[str, str, str], tuple[Summary, list[Judged]]] = {}
    for judged in cause.tests:
        summary = summarise(judged.result)
        rows.setdefault((summary.cause, summary.provider, judged.result.id.binary), (summary, []))[1].append(judged)
    shown = list(rows.values())[: _NAMES_SHOWN if cause.label == Verdict.ENVIRONMENT else _MOST_ROWS]
    yield "| test | cause | outcome | binary |\n|---|---|---|---|"
    yield from (_row(summary, tests, with_hint=not cause.hint) for summary, tests in shown)
    if left := len(cause.tests) - sum(len(tests) for _, tests in shown):
        yield f"\nand {count(left, 'more test')}"


def _errors(report: Report) -> Iterator[str]:
    if report.errors:
        yield f"\n### {count(len(report.errors), 'error')} outside tests\n"
    yield from (f"- {_code(str(error), 500)}" for error in report.errors[:_MOST_ERRORS])
    if len(report.errors) > _MOST_ERRORS:
        yield f"- and {len(report.errors) - _MOST_ERRORS:,} more"


def _folded(causes: list[Cause]) -> list[str]:
    totals: dict[str, int] = {}
    for cause in causes:
        totals[cause.label] = totals.get(cause.label, 0) + len(cause.tests)
    title = ", ".join(f"{number:,} {label}" for label, number in totals.items())
    lines = [f"\n<details><summary>Not red: {title}</summary>\n"]
    for cause in causes[:_MOST_CAUSES]:
        names = "" if cause.label == "notice" else f"<br>{_names(cause.tests)}"
        lines.append(f"- {len(cause.tests):,} {cause.label}: {_plain(cause.reason)}{names}")
    if len(causes) > _MOST_CAUSES:
        lines.append(f"- and {count(len(causes) - _MOST_CAUSES, 'more cause')}")
    return [*lines, "\n</details>"] if causes else []


def _blocks(report: Report) -> Iterator[str]:
    """The most important first. The text may end after any of them."""
    yield f"## {_plain(report.verdict_line, 500)}\n"
    facts = [_plain(report.project), report.variant and f"variant {_code(report.variant)}"]
    facts += [report.commit and f"commit {_code(report.commit)}", f"seed {report.seed}" if report.seed else ""]
    facts += [f"shard {report.shard}" if report.shard else "", report.part and f"only {_plain(report.part)}"]
    yield ": ".join(filter(None, [", ".join(filter(None, facts)), report.counts_line]))
    if places := report.places_line:
        yield f"\nRan on: {_plain(places)}"
    causes = by_cause(report.tests)
    red = [cause for cause in causes if cause.red]
    failed = [
        cause
        for cause in red
        if cause.label == Verdict.UNEXPECTED and cause.tests[0].result.outcome is not Outcome.NOT_RUN
    ]
    for cause in failed:
        yield from _red_cause(cause)
    yield from _errors(report)
    leading = set(map(id, failed))
    others = [cause for cause in red if id(cause) not in leading]
    for cause in others[:_MOST_CAUSES]:
        yield from _red_cause(cause)
    if left := sum(len(cause.tests) for cause in others[_MOST_CAUSES:]):
        yield f"\nand {count(left, 'more red test')}, with other causes"
    yield from (f"\n> **Warning:** {_plain(str(problem), 600)}" for problem in report.problems[:_MOST_ERRORS])
    yield "\n".join(_folded([cause for cause in causes if not cause.red]))


def markdown_summary(report: Report) -> str:
    blocks, room = [], MOST_BYTES - 100
    for block in _blocks(report):
        room -= len(block.encode(errors="replace")) + 1
        if room < 0:
            blocks.append("\nThe rest does not fit in a comment. The JSON and JUnit reports have it all.")
            break
        blocks.append(block)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(blocks)).rstrip() + "\n"
