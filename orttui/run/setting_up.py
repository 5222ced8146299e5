"""Puts together what a runner needs, from a workspace and the run's options."""

import threading

from orttui.catalog.catalog import Catalog
from orttui.expect.judge import Judge
from orttui.model.binary import Binary
from orttui.model.options import RunOptions
from orttui.model.tests import TestId
from orttui.project.workspace import Workspace
from orttui.read.output_store import OutputStore
from orttui.read.session_patterns import load_session_patterns
from orttui.run.policy import Policy
from orttui.run.runner import RunContext
from orttui.run.workers import choose_workers
from orttui.system.process import usable_cores


def _is_registered_twice(binary: Binary, test: TestId) -> bool:
    return not binary.by_case and test.name in binary.case_launches


def policy_for(catalog: Catalog, judge: Judge, options: RunOptions) -> Policy:
    memory_faults = [rule for rule in judge.rules.faults if rule.retry_alone]
    return Policy(
        options.retries,
        is_unexpected=lambda result: judge.judge(result).red,
        is_out_of_gpu_memory=lambda result: any(rule.shows_in(result) for rule in memory_faults),
        is_also_run_alone=lambda test: not options.batch and _is_registered_twice(catalog.by_name[test.binary], test),
    )


def run_context(
    workspace: Workspace, catalog: Catalog, judge: Judge, options: RunOptions, cancel: threading.Event
) -> RunContext:
    """It keeps no output and remembers no times."""
    # A test preset's jobs do not count: they are CTest's, which splits no program.
    split_programs = workspace.profile.split_programs or options.split_suites or (options.jobs or 1) > 1
    options = workspace.run_options(options)
    gpus = workspace.usable_gpus(options) if workspace.gpu_vendor else None
    return RunContext(
        catalog,
        options,
        choose_workers(workspace.profile, workspace.project.version, options, usable_cores(), gpus),
        OutputStore(None),
        cancel,
        policy_for(catalog, judge, options),
        seed_variables=workspace.profile.seed_variables,
        thread_variables=workspace.profile.thread_variables,
        session_patterns=load_session_patterns(workspace.profile),
        notices=judge.notices,
        split_programs=split_programs,
        splittable=workspace.profile.splittable,
    )
