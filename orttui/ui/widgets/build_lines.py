"""The lines above and below a build's tests: what the build is, and how it stands."""

from orttui.controller.progress import RunProgress
from orttui.controller.status import TestStatus
from orttui.model.text import count, duration
from orttui.project.workspace import Workspace
from orttui.select.request import Request
from orttui.ui.looks import Piece
from orttui.ui.widgets.headline import Headline
from orttui.ui.widgets.lines import fit
from orttui.ui.widgets.text_line import TextLine

WIDE_COLUMNS = 130
_BAR_WIDTH = 16


class BuildHeader(TextLine):
    """The top line: the project, its variant, its flags and the GPU."""

    def show_build(self, workspace: Workspace, status: TestStatus) -> None:
        gpus, gpu = status.gpus, "" if status.gpus is None else "no GPU"
        if gpus:
            gpu = gpus[0].summary.removeprefix("NVIDIA ") + (f" +{len(gpus) - 1}" if gpus[1:] else "")
            gpu += f", {gpus[0].versions}" if self.screen.size.width >= WIDE_COLUMNS else ""
        lead = [(workspace.title, "strong"), (f"  {workspace.variant}", "note"), (f"  {workspace.config}  ", "")]
        room = self.size.width - 2 - sum(len(text) for text, _ in lead) - len(gpu)
        self.show(*lead, (fit(" ".join(workspace.key_flags), room), "dim"), f"  {gpu}")


def _progress_pieces(progress: RunProgress) -> list[Piece]:
    filled = _BAR_WIDTH * progress.done // max(1, progress.total)
    errors = f", {count(len(progress.errors), 'error')}" if progress.errors else ""
    return [
        (f"Round {progress.round}" if progress.round > 1 else "", "note"),
        (f"{'━' * filled}{'╌' * (_BAR_WIDTH - filled)} {progress.done:,}/{progress.total:,}", "note"),
        (f"{len(progress.red):,} unexpected{errors}", "bad" if progress.red or errors else "dim"),
        (duration(progress.elapsed), ""),
        (progress.slow_test, "warn"),
    ]


def describe(request: Request) -> str:
    """The options that change what a result means, for the status line."""
    options = request.options
    parts = [
        f"via {options.launcher[0]}" if options.launcher else "",
        f"preset {options.preset}" if options.preset else "",
        f"label {' '.join(options.labels)}" if options.labels else "",
        f"shard {request.shard}" if request.shard else "",
        f"{request.expected_failures} expected failures" if request.expected_failures != "run" else "",
        "stop at a failure" if request.fail_fast else "",
        "" if options.build else "no build",
        "with arguments" if options.arguments else "",
        "with disabled" if options.run_disabled else "",
        "shuffled" if options.shuffle else "",
    ]
    return ", ".join(filter(None, parts))


class StatusLine(Headline):
    """The headline, or the progress of the work in hand."""

    def show_status(self, status: TestStatus, modes: list[str]) -> None:
        in_effect = " ".join(f"[{mode}]" for mode in modes if mode)
        if standing := status.headline():
            self.show_standing(standing, status.latest, status.counts_line, status.places_line, in_effect)
        elif progress := status.progress:
            left = progress.seconds_left
            estimate = f"about {duration(left)} left" if left >= 1 else ""
            self.show_parts(_progress_pieces(progress), [(estimate, "dim")], in_effect)
        else:
            self.show_parts([(f"{status.activity}…", "note")], [(status.build_step, "note")], in_effect)
