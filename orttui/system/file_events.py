"""Watches folders through the system's file events, or by polling where those fail."""

from collections.abc import Sequence

from watchdog.events import FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver
from watchdog.observers.polling import PollingObserver


def observe(
    folders: Sequence[tuple[str, bool]], handler: FileSystemEventHandler, poll_seconds: float = 1.0
) -> tuple[BaseObserver, OSError | None]:
    """Each folder comes with whether to look below it. The error says why file events were not to be had."""
    failure = None
    for observer in (Observer(), PollingObserver(timeout=poll_seconds)):
        try:
            observer.start()
            for folder, recursive in folders:
                observer.schedule(handler, folder, recursive=recursive)
            break
        except OSError as error:  # such as the system being out of watches
            observer.stop()
            failure = error
    return observer, failure
