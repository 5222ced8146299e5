"""Regular expressions that are compiled when first used. Most are only for failures, and all would slow each start."""

import re
from typing import Any, AnyStr, cast


class _LateRegex:
    def __init__(self, text: Any, flags: int) -> None:
        self._source = text, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(*self._source), name)
        setattr(self, name, value)
        return value


def late_regex(text: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    return cast("re.Pattern[AnyStr]", _LateRegex(text, flags))
