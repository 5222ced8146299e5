"""Cuts a stream of chunks into whole lines."""

_LONGEST_LINE = 1 << 18
_KEPT_END = 1 << 16


class LineBuffer:
    """Holds back the unfinished last line of a stream, in bounded memory."""

    __slots__ = ("_longest", "_unfinished")

    def __init__(self, longest: int = _LONGEST_LINE) -> None:
        self._longest = longest
        self._unfinished = b""

    def feed(self, data: bytes) -> bytes:
        """The lines that are now whole. Of a line that is too long only the end is held, as a marker may be there."""
        data = self._unfinished + data
        end = data.rfind(b"\n") + 1
        if len(data) - end > self._longest:
            end = len(data) - _KEPT_END
        self._unfinished = data[end:]
        return data[:end]

    def flush(self) -> bytes:
        """The unfinished line, ended with a newline. Empty if there is none."""
        return self.feed(b"\n") if self._unfinished else b""
