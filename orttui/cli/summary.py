"""Prints a report, and writes the files that were asked for."""

from collections import Counter
from pathlib import Path
from textwrap import indent

from orttui.cli.output import print_json, remark, say
from orttui.expect.summary import summarise
from orttui.model.report import Report, by_cause, pass_rate, status_of
from orttui.model.standing import GREEN, standing_of
from orttui.model.tests import Judged, Outcome
from orttui.model.text import count, duration, one_line, some_names
from orttui.report.files import write_files
from orttui.report.json_report import report_json

_NAMES_SHOWN = 10
_LINES_SHOWN = 12


def _excerpt(text: str, *, from_end: bool = False) -> str:
    lines = [line[:400] for line in text.strip().split("\n")]
    return indent("\n".join(lines[-_LINES_SHOWN:] if from_end else lines[:_LINES_SHOWN]), "    ")


def failure_text(judged: Judged) -> str:
    result, judgement = judged
    detail = _excerpt("\n".join(summarise(result).lines()) or judgement.reason)
    if result.excerpt and not result.failures:
        detail += "\n" + _excerpt(result.excerpt, from_end=True)
    return f"{status_of(judged).upper()} {one_line(result.id.name)} ({result.id.binary})\n{detail}"


def _cause(judged: Judged) -> str:
    """Empty where the heading of its group says it all."""
    summary = summarise(judged.result)
    if judged.result.outcome is Outcome.NOT_RUN or summary.cause in judged.judgement.reason:
        return ""
    return f"{summary.cause} (on {summary.provider})" if summary.provider else summary.cause


def _print_skips(report: Report) -> None:
    skipped = (result for result in report.results if result.outcome is Outcome.SKIP)
    reasons = Counter(one_line(result.note, 200) or "no reason was given" for result in skipped)
    for reason, number in reasons.most_common(_NAMES_SHOWN):
        say(f"{number:>6,} skip: {reason}", "dim")
    if others := reasons.most_common()[_NAMES_SHOWN:]:
        say(f"{sum(number for _, number in others):>6,} skip: {count(len(others), 'other reason')}", "dim")


def _print_idle_passes(report: Report) -> None:
    if names := [result.id.name for result in report.results if result.sessions and result.sessions.ran_nothing]:
        say(f"{len(names):>6,} passed, but ran nothing: {some_names(names, 3)}", "yellow")


def print_summary(report: Report) -> None:
    _print_skips(report)
    _print_idle_passes(report)
    for cause in by_cause(report.tests):
        say(f"{len(cause.tests):>6,} {cause.label}: {cause.reason}", "red" if cause.red else "yellow")
        if cause.hint:
            say(f"       {cause.hint}")
        if cause.red or cause.label == "flaky":
            for judged in cause.tests[:_NAMES_SHOWN]:
                result, judgement = judged
                say(f"         {one_line(result.id.name)}  {one_line(_cause(judged), 300)}".rstrip())
                if detail := "; ".join(filter(None, (pass_rate(result), "" if cause.hint else judgement.hint))):
                    say(f"           {one_line(detail, 300)}")
            if len(cause.tests) > _NAMES_SHOWN:
                say(f"         and {len(cause.tests) - _NAMES_SHOWN:,} more")
    for error in report.errors:
        say(f" error {error}", "red")
        if error.output.strip():
            say(_excerpt(error.output, from_end=True))
    facts = [f"variant {report.variant}"]
    if report.run:
        rounds = max((len(judged.result.attempts) for judged in report.tests), default=0)
        facts.append(f"seed {report.seed}")
        if rounds > 1:
            facts.append(f"up to {rounds} tries each")
        facts.append(duration(report.seconds))
    if places := report.places_line:
        say(f"Ran on: {places}")
    say(f"{report.counts_line or 'no tests'} ({', '.join(facts)})")
    standing = standing_of(report.evidence)
    colour = "green" if standing.green else "yellow" if standing.exit_status == GREEN else "red"
    say(report.verdict_line, f"bold {colour}")
    if report.ran_nothing and not (report.errors or report.unexpected):
        remark("Disabled tests run only with --run-disabled." if report.tests else "No test selected.")


def deliver(report: Report, as_json: bool, junit: Path | None, markdown: Path | None, *, brief: bool = False) -> int:
    """Returns the exit status. A closed terminal doesn't cost the files, nor a bad path the summary."""
    try:
        if as_json:
            print_json(report_json(report, brief=brief))
        else:
            print_summary(report)
    finally:
        write_files(report, junit, markdown)
    return report.exit_status
