"""Watches folders through the system's file events, or by polling where those fail."""

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.polling import PollingObserver

from orttui.system.files import stamp

_WRITES = ("modified", "created", "moved", "closed", "deleted")
_POLL_SECONDS = 1.0


class FileWatcher(FileSystemEventHandler):
    """Each folder comes with whether to look below it. `on_write` is called from another thread."""

    def __init__(
        self, folders: Iterable[tuple[Path, bool]], on_write: Callable[[Path], object], *, may_poll: bool = True
    ) -> None:
        self.warning = ""
        self._on_write = on_write
        folders = list(folders)
        for self._observer in (Observer(), PollingObserver(timeout=_POLL_SECONDS)):
            try:
                self._observer.start()
                for folder, recursive in folders:
                    self._observer.schedule(self, str(folder), recursive=recursive)
                break
            except OSError as error:  # such as the system being out of watches
                self.stop()
                if not may_poll:
                    break
                self.warning = f"File events are not available ({error.strerror}), so orttui polls instead."

    def on_any_event(self, event: FileSystemEvent) -> None:
        if event.event_type in _WRITES and not event.is_directory:
            self._on_write(Path(os.fsdecode(event.dest_path or event.src_path)))

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            self._observer.stop()


def watch_files(paths: Iterable[Path], on_change: Callable[[list[Path]], object]) -> FileWatcher:
    """Watches their folders, as editors and exporters replace a file rather than write to it."""
    stamps = {path: stamp(path) for path in paths}

    def look(_: Path) -> None:
        changed = {path: now for path in stamps if (now := stamp(path)) != stamps[path]}
        stamps.update(changed)
        if changed:
            on_change(list(changed))

    folders = {Path(name).parent for path in stamps for name in (path.absolute(), os.path.realpath(path))}
    return FileWatcher([(folder, False) for folder in folders if folder.is_dir()], look)
