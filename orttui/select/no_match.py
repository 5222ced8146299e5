"""Says why a request selects nothing."""

import re
import shlex

from orttui.model.errors import OrttuiError
from orttui.model.filter import literal
from orttui.model.search import Search
from orttui.select.criteria import by_filter, by_labels
from orttui.select.request import Request
from orttui.select.selection import Selection

_PYTEST_NODE = re.compile(r"(\S+\.py)::(.+)")


class NothingSelectedError(OrttuiError):
    """The request selects no test."""


def why_empty(request: Request, selection: Selection) -> str:
    catalog, facts, patterns = selection.catalog, selection.facts, request.options.labels
    if not catalog.binaries:
        return "there are no tests here"
    if patterns and not by_labels(catalog, by_filter(catalog, ""), patterns):
        labels = facts.tests_by("label")
        known = f"the labels are {', '.join(sorted(labels)[:20])}" if labels else "no test has a label"
        return f"no test has a label that matches {' and '.join(map(repr, patterns))} ({known})"
    if request.failed:
        return "no test has failed or is left over from the last run"
    if request.last:
        return "there is no earlier run of these tests"
    if request.files or request.changed_since:
        return "no test is declared in " + (", ".join(map(str, request.files)) or "the changed files")
    if request.only_affected:
        return "the change reaches no test that can be selected"
    if node := _PYTEST_NODE.fullmatch(request.filter or request.find):
        name = f"*{literal(node[2].replace('::', '.'))}*"
        return f"pytest's names are not used here (try --file {node[1]} --filter {shlex.quote(name)})"
    if request.find:
        names = [name for binary in catalog.binaries for name in binary.names]
        near = Search.parse(request.find).near_names(names, facts.tests_by)
        return f"{request.find!r} finds no test" + (f" (did you mean {', '.join(near)}?)" if near else "")
    if request.filter:
        hint = "" if "*" in request.filter else f" (a filter must match the whole name; try '*{request.filter}*')"
        return f"the filter {request.filter!r} matches no test that can be selected{hint}"
    return "there is nothing to run"
