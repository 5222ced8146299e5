"""What a test really ran, as ONNX Runtime's log shows it."""

from typing import NamedTuple

CPU = "CPUExecutionProvider"
NOTHING = "nothing"


class Sessions(NamedTuple):
    """The inference sessions of one test. A test that could not be observed has none of this."""

    opened: int = 0
    providers: tuple[str, ...] = ()
    """Those that got nodes."""
    fell_back: tuple[str, ...] = ()
    """Those that a session asked for, and whose nodes then all went to the CPU."""
    operators: tuple[str, ...] = ()
    optimisers: tuple[str, ...] = ()
    """Those that changed a graph."""
    started: bool = False
    """A session began to set up its graph, also if it then refused it."""
    ran_nothing: bool = False
    """The test passed, though it is written to run an operator and started no session."""


def provider_word(provider: str) -> str:
    """`CUDA` for CUDAExecutionProvider."""
    return provider.removesuffix("ExecutionProvider") or provider


def is_named(provider: str, name: str) -> bool:
    return name.lower() in (provider.lower(), provider_word(provider).lower())


def places_of(sessions: Sessions | None) -> list[str]:
    """Where a test ran, in words. Empty if that is unknown, or if it needs no session."""
    if sessions is None:
        return []
    if sessions.ran_nothing:
        return [NOTHING]
    return [provider_word(provider) for provider in sessions.providers]


def besides_cpu(places: list[str]) -> list[str]:
    """Nearly every test runs on the CPU too, so that is worth saying only where it is all."""
    return [place for place in places if place != "CPU"] or places
