"""Carries a child's output to orttui. `read` gives b"" when there is none yet, and None at the end."""

import os
import sys
import time

_CHUNK = 1 << 16

if sys.platform == "win32":
    import queue
    import threading

    class Channel:
        """Always a pipe. Windows can't select on one, so a thread reads it."""

        def __init__(self, *, terminal: bool) -> None:
            self._chunks: queue.Queue[bytes | None] = queue.Queue(maxsize=64)
            self._ended = False
            own_end, self.child_end = os.pipe()
            threading.Thread(target=self._pump, args=(own_end,), daemon=True).start()

        def _pump(self, own_end: int) -> None:
            with open(own_end, "rb", buffering=0) as pipe:
                while not self._ended and (data := pipe.read(_CHUNK)):
                    self._chunks.put(data.replace(b"\r\n", b"\n"))
            self._chunks.put(None)

        def read(self, wait: float) -> bytes | None:
            try:
                data = None if self._ended else self._chunks.get(timeout=max(wait, 0.05))
            except queue.Empty:
                return b""
            self._ended = data is None
            return data

        def close(self) -> None:
            self._ended = True
            while not self._chunks.empty():
                self._chunks.get_nowait()

else:
    import contextlib
    import fcntl
    import select
    import selectors
    import tty

    _PIPE_BYTES = 1 << 20

    class Channel:
        """A pipe, or a pseudo-terminal, which the C library line-buffers so that a crash loses no finished line."""

        def __init__(self, *, terminal: bool) -> None:
            self._own_end, self.child_end = os.openpty() if terminal else os.pipe()
            if terminal:
                tty.setraw(self.child_end)
            self._trickle_bytes = 3072
            if sys.platform == "linux" and not terminal:
                with contextlib.suppress(OSError):  # a test that logs much then seldom waits for orttui
                    self._trickle_bytes = fcntl.fcntl(self._own_end, fcntl.F_SETPIPE_SZ, _PIPE_BYTES) // 16
            os.set_blocking(self._own_end, False)
            self._selector = selectors.DefaultSelector()
            self._selector.register(self._own_end, selectors.EVENT_READ)
            self._trickles = 0

        def _rest(self, milliseconds: int) -> None:
            if sys.platform == "linux":
                hang_up = select.poll()
                hang_up.register(self._own_end, 0)  # only the child's end cuts the rest short
                hang_up.poll(milliseconds)
            else:  # macOS cannot poll a terminal
                time.sleep(milliseconds / 1000)

        def read(self, wait: float) -> bytes | None:
            if self._trickles:
                self._rest(min(self._trickles, 15))  # waking for every line would take a core from the tests
            data = b""
            if self._selector.select(wait):
                try:
                    while len(data) < _PIPE_BYTES and (more := os.read(self._own_end, _CHUNK)):
                        data += more
                    if not data:
                        return None
                except BlockingIOError:
                    pass
                except OSError:  # Linux reports the end of a terminal as EIO
                    return data or None
            self._trickles = self._trickles + 1 if 0 < len(data) < self._trickle_bytes else 0
            return data

        def close(self) -> None:
            self._selector.close()
            os.close(self._own_end)
