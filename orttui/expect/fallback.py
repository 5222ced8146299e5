"""Recognises a failure of a test that asked for a provider, and whose nodes all went to the CPU instead."""

from orttui.model.assertion import providers_of
from orttui.model.sessions import provider_word
from orttui.model.tests import Judgement, Result, Verdict

_HINT = "If this variant lacks the kernel, record it with `orttui expect record`, or with E on its group in the screen."


def as_fallback(result: Result) -> Judgement | None:
    """It stays red: the CPU's result may be wrong too."""
    named = {provider_word(provider) for failure in result.failures for provider in providers_of(failure)}
    for provider in map(provider_word, result.sessions.fell_back if result.sessions else ()):
        if provider in named or not named:
            return Judgement(Verdict.UNEXPECTED, True, f"asked for {provider}, ran on the CPU, and failed", _HINT)
    return None
