"""A program on a real pseudo-terminal, with an emulator to read its screen."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time

import pyte


class Terminal:
    def __init__(self, command, size=(100, 30), cwd=None, **environment):
        self.master, self.slave = os.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        self.modes_before = termios.tcgetattr(self.slave)
        self.raw = bytearray()
        self._screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self._screen)
        self._emulated = 0
        self.process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env={
                **os.environ,
                "TERM": "xterm-256color",
                "LANG": "C.UTF-8",
                "COLUMNS": "",
                "LINES": "",
                **environment,
            },
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def read(self, wait=0.02):
        if select.select([self.master], [], [], wait)[0]:
            self.raw += os.read(self.master, 1 << 16)
            return True
        return False

    @property
    def text(self):
        self._stream.feed(bytes(self.raw[self._emulated :]))
        self._emulated = len(self.raw)
        return "\n".join(self._screen.display)

    def send(self, keys):
        os.write(self.master, keys.encode())

    def until(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (condition in self.text if isinstance(condition, str) else condition()):
            assert time.monotonic() < deadline, self.text
            self.read()

    def finish(self):
        self.until(lambda: self.process.poll() is not None)
        while self.read():
            pass
        return self.process.returncode

    @property
    def restored(self):
        left_the_screen = self.raw.rfind(b"\x1b[?1049l") > self.raw.rfind(b"\x1b[?1049h")
        return left_the_screen and termios.tcgetattr(self.slave) == self.modes_before

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.slave)
        if self.master is not None:
            os.close(self.master)

    def hang_up(self):
        os.close(self.master)
        self.master = None
