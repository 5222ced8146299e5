"""Finds the object files that a change has not reached. A compiler's dependency files can leave out a header."""

from functools import cache

from orttui.impact.checkout import Checkout, unconditional_includes
from orttui.impact.links import Links
from orttui.impact.targets import Targets, Uncompiled
from orttui.model.graphs import reachable
from orttui.model.suffixes import SOURCES

# nvcc omits headers that are included under a condition that holds. For other compilers, an old object file
# nearly always means that the condition does not hold.
_GPU_SOURCES = (".cu", ".hip")


def uncompiled_objects(checkout: Checkout, targets: Targets, links: Links, changed: list[str]) -> list[Uncompiled]:
    @cache
    def surely_included_by(path: str) -> set[str]:
        meanings = (checkout.included(include, path) for include in unconditional_includes(checkout.text(path)))
        return {files[0] for files in meanings if len(files) == 1}

    def including(start: str, *, surely: bool) -> list[str]:
        def includers(path: str) -> list[str]:
            return [other for other in links.includers.get(path, ()) if not surely or path in surely_included_by(other)]

        return [path for path in reachable([start], includers) if path.endswith(SOURCES)]

    uncompiled = []
    for path in changed:
        suspects = [old for source in including(path, surely=False) for old in targets.objects_older_than(source, path)]
        sure = set(including(path, surely=True)) if suspects else set()
        uncompiled += [old for old in suspects if old.source in sure or old.source.endswith(_GPU_SOURCES)]
    return uncompiled
