"""`orttui detect`."""

from dataclasses import asdict
from pathlib import Path

import click

from orttui.cli.options import location_options
from orttui.cli.output import json_option, print_json, say
from orttui.model.binary import Binary
from orttui.model.errors import OrttuiError
from orttui.model.machine import Problem
from orttui.project.variants import unusual_flags
from orttui.project.workspace import Workspace


def _described(binary: Binary) -> str:
    if not binary.built:
        return f"{binary.name} (not built)"
    return binary.name if binary.registered else f"{binary.name} (not registered with CTest)"


def _unreadable_expectations(workspace: Workspace) -> list[Problem]:
    try:
        workspace.judge()
    except OrttuiError as error:  # the rest is still worth showing
        return [Problem("bad-expectations", str(error), "No test can run until it is corrected.")]
    return []


@click.command("detect")
@location_options
@json_option
def detect(path: Path | None, config: str | None, profile: str, as_json: bool) -> None:
    """Show the build's variant, flags, GPUs and binaries, and what would spoil a run."""
    workspace = Workspace.open(path, config, profile)
    catalog, gpus = workspace.find_binaries(), workspace.gpus()
    problems = workspace.problems(catalog, gpus) + _unreadable_expectations(workspace)
    builds = [
        {"path": str(build.folder), "config": build.config, "variant": variant} for build, variant in workspace.nearby()
    ]
    if as_json:
        print_json(
            {
                "project": workspace.profile.name,
                "title": workspace.title,
                "variant": workspace.variant,
                "config": workspace.config,
                "build": workspace.build and str(workspace.build.folder),
                "source": workspace.project.root and str(workspace.project.root),
                "flags": workspace.flags,
                "unusual_flags": unusual_flags(workspace.profile, workspace.build),
                "gpus": list(map(asdict, gpus)),
                "binaries": [
                    {
                        "name": binary.name,
                        "path": binary.path,
                        "built": binary.built,
                        "gtest": binary.is_gtest and binary.built,
                        "registered": binary.registered,
                        "labels": sorted(binary.launch.labels),
                        "folder": binary.launch.folder,
                        "arguments": binary.launch.command[1:],
                        "timeout": binary.launch.timeout,
                    }
                    for binary in catalog.binaries
                ],
                "problems": [problem._asdict() for problem in problems],
                "builds": builds,
            }
        )
        return
    rows = {
        "project": [workspace.title],
        "variant": [workspace.variant],
        "config": [workspace.config or "(none)"],
        "build": [str(workspace.place)] if workspace.can_run else [],
        "flags": [" ".join(workspace.key_flags) or "(no key flag is on)"],
        "GPUs": [f"{gpu.summary}, {gpu.versions}" for gpu in gpus] or ["none"],
        "binaries": list(map(_described, catalog.binaries)),
        "builds": [f"{build['path']} ({build['variant']}, {build['config']})" for build in builds if len(builds) > 1],
    }
    for title, values in rows.items():
        for index, value in enumerate(values):
            say(f"{'' if index else title:<9}{value}")
    for problem in problems:
        say(f"problem  {problem}", "yellow")
