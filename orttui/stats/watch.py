"""Tells when a model or a stats file changes."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler

from orttui.system.file_events import observe
from orttui.system.files import stamp


class Watcher(FileSystemEventHandler):
    """Watches folders, as editors and exporters replace a file rather than write to it."""

    def __init__(self, paths: Iterable[Path], on_change: Callable[[list[Path]], object]) -> None:
        self._stamps = {path: stamp(path) for path in paths}
        self._on_change = on_change
        places = {Path(name) for path in self._stamps for name in (path.absolute(), os.path.realpath(path))}
        folders = {str(place.parent) for place in places if place.parent.is_dir()}
        self._observer, _ = observe([(folder, False) for folder in folders], self)

    def on_any_event(self, event: FileSystemEvent) -> None:
        before, self._stamps = self._stamps, {path: stamp(path) for path in self._stamps}
        if changed := [path for path in before if before[path] != self._stamps[path]]:
            self._on_change(changed)

    def stop(self) -> None:
        self._observer.stop()
