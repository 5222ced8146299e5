"""A report as a Markdown summary, for a CI job page or a pull request."""

import re

from orttui.model.report import Report, by_cause
from orttui.model.text import one_line

_TESTS_SHOWN = 50


def _plain(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|~$@])", r"\\\1", one_line(text, 300))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _code(text: str) -> str:
    return "`" + one_line(text, 300).replace("`", "'").replace("|", "\\|") + "`" if text.strip() else ""


def markdown_summary(report: Report) -> str:
    lines = [
        f"## {report.verdict_line}",
        "",
        f"{_plain(report.project)}, variant {_code(report.variant)}: {report.counts_line}",
        "",
    ]
    lines += [f"- **Error:** {_plain(str(error))}" for error in report.errors]
    for cause in by_cause(report.tests):
        lines += ["", f"### {len(cause.tests):,} {cause.label}: {_plain(cause.reason)}", ""]
        lines += [_plain(cause.hint), ""] if cause.hint else []
        if cause.label == "notice":
            continue
        lines += ["| test | binary | outcome | message |", "|---|---|---|---|"]
        for result, _ in cause.tests[:_TESTS_SHOWN]:
            message = result.failures[0].text if result.failures else result.note
            lines.append(
                f"| {_code(result.id.name)} | {_code(result.id.binary)} | {result.outcome} | {_code(message)} |"
            )
        if len(cause.tests) > _TESTS_SHOWN:
            lines += ["", f"and {len(cause.tests) - _TESTS_SHOWN:,} more"]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).rstrip() + "\n"
