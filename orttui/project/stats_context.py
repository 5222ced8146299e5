"""What the node-stats panel needs to know of the open build."""

from pathlib import Path

from orttui.project.workspace import Workspace
from orttui.stats.context import StatsContext


def stats_context(workspace: Workspace) -> StatsContext:
    python, home = workspace.settings.python, workspace.project.home
    return StatsContext(
        build_folder=workspace.build.binary_folder if workspace.build else None,
        source_root=workspace.project.root,
        python=home / Path(python).expanduser() if python else None,
        gpus=workspace.gpus,
        demo_folder=home / "models" if workspace.profile.name == "demo" else None,
    )
