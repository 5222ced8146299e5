"""Keeps a run's selection true to the listings that are made beside it."""

import threading
from collections.abc import Collection

from orttui.catalog.catalog import Catalog
from orttui.model.tests import TestId
from orttui.run.selection import by_filter, with_fixtures
from orttui.workspace.request import Request, Selection, select
from orttui.workspace.workspace import Workspace

# With more programs than this, a narrow run could take longer to list them all than to run.
_FEW_PROGRAMS = 32


def could_gain_tests(catalog: Catalog, selection: Selection) -> list[str]:
    """The binaries in which a new test would be selected."""
    request, tests = selection.request, selection.seeds
    if request.tests is not None:
        return list({name for name, _ in request.groups})
    if request.filter and set(request.filter.split(":")) <= {test.name for test in tests}:
        return []
    involved = {test.binary for test in tests}
    others = (one.name for one in catalog.binaries if one.registered or one.name in involved or not tests)
    named = request.binaries or others
    binaries = [catalog.by_name[name] for name in named if catalog.by_name[name].registrations]
    if len(binaries) > _FEW_PROGRAMS and tests:
        # Tests that come from data are nearly always parameters.
        binaries = [one for one in binaries if one.name in involved or any("/" in name for name in one.names)]
    return [binary.name for binary in binaries]


def tests_gained(
    workspace: Workspace,
    before: Catalog,
    now: Catalog,
    asked: Request,
    selection: Selection,
    withdrawn: Collection[TestId],
    cancel: threading.Event,
) -> list[TestId]:
    """What the request would have selected besides, had the listing been fresh; with the fixtures that this needs."""
    known = tuple(name for name in selection.request.binaries if name in now.by_name)
    chosen: list[TestId] = []
    if known or not selection.request.binaries:
        again = selection.request._replace(last=False, failed=False, binaries=known)
        chosen = [test for test in select(workspace, now, again, cancel).seeds if before.case(test) is None]
    if asked.last or asked.failed:
        matching = set(by_filter(now, asked.filter, unregistered=True))
        chosen = [test for test in chosen if test in matching]
    lost = {(before.by_name[test.binary].path, test.name) for test in withdrawn}
    paths = {path for path, _ in lost}
    programs = (one for one in now.binaries if one.unfollowed and one.path in paths)
    whole = (one for one in programs if one.opaque or any((one.path, name) in lost for name in one.unlisted))
    rows = [test for one in whole if before.case(test := TestId(one.name, one.name)) is None]
    return with_fixtures(now, chosen + rows)
