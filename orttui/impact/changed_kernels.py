"""Which changed files belong to a provider's kernels, and whether a run was seen to exercise them there."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from orttui.impact.kernels import Kernels
from orttui.impact.links import Links
from orttui.impact.settings import ImpactSettings, matches
from orttui.model.machine import Problem
from orttui.model.sessions import provider_word
from orttui.model.tests import UNRUN, Outcome, Result, TestId
from orttui.model.text import some_names


class ChangedKernel(NamedTuple):
    """A changed file whose code runs for some operators on one provider."""

    path: str
    provider: str
    """The name of its folder."""
    operators: tuple[str, ...]
    tests: frozenset[TestId]
    """Those that run one of the operators, or may do so."""


def _provider_of(path: str, settings: ImpactSettings) -> str:
    return next((name for pattern in settings.provider_folders for name in pattern.names_in(f"/{path}")), "")


def changed_kernels(
    paths: Sequence[str], settings: ImpactSettings, links: Links, kernels: Kernels
) -> list[ChangedKernel]:
    changed = []
    for path in paths:
        provider = _provider_of(path, settings)
        if not provider or not matches(path, settings.follow) or matches(path, settings.operator_tables):
            continue
        files = [file for file in kernels.files_served_by(path, links) if not matches(file, settings.operator_tables)]
        if not files or any(_provider_of(file, settings) != provider for file in files):
            continue  # another provider may run it
        operators = sorted({operator for file in files for operator in kernels.registered_in(links.symbols(file))})
        is_fused = matches(path, settings.fused_kernels)
        tests = frozenset(case.id for operator in operators for case in kernels.tests_naming(operator, is_fused))
        changed.append(ChangedKernel(path, provider, tuple(operators), tests))
    return changed


def _may_have_run(kernel: ChangedKernel, result: Result) -> bool:
    sessions = result.sessions
    if result.outcome in UNRUN or result.outcome is Outcome.SKIP:
        return False
    if result.id not in kernel.tests and not (sessions and set(sessions.operators) & set(kernel.operators)):
        return False
    if sessions is None or (sessions.started and not sessions.providers):
        return True  # what could not be observed is not held against it
    wanted = kernel.provider.replace("_", "").lower()
    return any(provider_word(provider).lower().startswith(wanted) for provider in sessions.providers)


def unseen_kernels(
    kernels: Sequence[ChangedKernel], results: Sequence[Result], variants: Container[str]
) -> Iterator[Problem]:
    """`variants` holds the providers that have a variant of their name, other than this one."""
    if not any(result.sessions for result in results):
        return
    for kernel in kernels:
        if not any(_may_have_run(kernel, result) for result in results):
            operators = some_names(kernel.operators, 3)
            message = f"No test was seen to run {operators} on {kernel.provider}, so {kernel.path} was not tested."
            hint = "Its tests may have returned early or fallen back to the CPU."
            if kernel.provider in variants:
                hint = f"The variant {kernel.provider} may run it."
            yield Problem("untested", message, hint, kernel.path)
