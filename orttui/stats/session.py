"""The options of an onnxruntime session that decide where its nodes go."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from orttui.model.errors import OrttuiError

SETTING_NAME = "session.resource_cuda_partitioning_settings"
LAYER_SETTING_NAME = "session.name_based_layer_assignment"
ANNOTATION_SETTING_NAME = "session.layer_assignment_settings"
LAYER_SETTINGS = frozenset((LAYER_SETTING_NAME, ANNOTATION_SETTING_NAME))
LEVELS = ("raw", "basic")
KIB = 1024
MAX_LIMIT_KB = 2**54 - 1
"""In bytes, a larger one does not fit 64 bits."""
MAX_VALUE_LENGTH = 8192
_LIMIT = re.compile(r"(?i)(\d{1,20}|\d{1,3}(?:[,_ ]\d{3}){1,6})(\.\d{1,9})?\s*(?:([kmgt])(?:i?b)?|(b))?", re.ASCII)
_RULE = re.compile(r"([^()]+)\(([^()]*)\)")
# The optimiser is run with these, so the graph shows what they do.
_FOR_THE_OPTIMISER = re.compile(
    r"optimization\.(disable_specified_optimizers|enable_gelu_approximation|enable_cast_chain_elimination"
    r"|constant_folding_max_output_size_in_bytes)"
    r"|session\.(disable_quant_qdq|disable_double_qdq_remover|enable_quant_qdq_cleanup|disable_qdq_constant_folding)"
)
_WITHOUT_EFFECT = re.compile(
    r"session\.(int(ra|er)_op.*|disable_prepacking|use_env_allocators|use_device_allocator_for_initializers"
    r"|set_denormal_as_zero|force_spinning_stop|dynamic_block_base|record_ep_graph_assignment_info)"
)


def parse_limit(text: str) -> int:
    """In KiB, which is also the unit of a bare number."""
    if match := _LIMIT.fullmatch(text.strip()):
        number = Fraction(re.sub(r"\D", "", match[1]) + (match[2] or ""))
        unit = (match[3] or match[4] or "k").lower()
        if (limit_kb := int(number * KIB ** "bkmgt".index(unit) / KIB)) <= MAX_LIMIT_KB:
            return limit_kb
    raise OrttuiError(f"{text!r} is not a limit. Write it like 4G, 1.5GiB, 600M, or 5000 for KiB.")


def setting_value(limit_kb: int | None, stats: Path | None) -> str:
    """The path is absolute, as onnxruntime looks for a relative one beside the model."""
    return f"{'' if limit_kb is None else limit_kb},{stats.absolute() if stats else ''}"


def parse_setting(value: str, model: Path) -> tuple[int | None, Path | None]:
    match = re.fullmatch(r"([0-9]{0,17}),([^,]*)", value)
    if not match or int(match[1] or 0) > MAX_LIMIT_KB:
        raise OrttuiError(f"{SETTING_NAME}={value}: onnxruntime takes `<limit in KiB>,<file>`; either may be empty.")
    return int(match[1]) if match[1] else None, model.parent / match[2] if match[2] else None


def path_warnings(stats: Path) -> list[str]:
    if "," not in str(stats.absolute()):
        return []
    return ["The path of the stats file holds a comma, which onnxruntime takes for the end of the setting."]


def named_values(items: Iterable[str], pattern: str, example: str) -> dict[str, str]:
    """From `NAME=VALUE` words. A name that is given two values is refused."""
    found: dict[str, str] = {}
    for item in items:
        if not (match := re.fullmatch(rf"\s*(\S.*?)\s*=\s*({pattern})\s*", item)):
            raise OrttuiError(f"{item!r}: write it like {example}")
        if found.setdefault(match[1], match[2]) != match[2]:
            raise OrttuiError(f"{match[1]} is given twice, as {found[match[1]]} and as {match[2]}.")
    return found


def parse_dims(items: Iterable[str]) -> dict[str, int]:
    return {name: int(size) for name, size in named_values(items, r"\d{1,12}", "batch_size=2").items()}


def parse_config(items: Iterable[str]) -> dict[str, str]:
    config = named_values(items, ".*?", "session.disable_prepacking=1")
    for key, value in config.items():
        if len(value) > MAX_VALUE_LENGTH:
            raise OrttuiError(f"{key}: onnxruntime takes a value of at most {MAX_VALUE_LENGTH:,} characters.")
    return config


class LayerRule(NamedTuple):
    """One pattern of an assignment such as `gpu(a, b); cpu(c, =d)`."""

    pattern: str
    is_exact: bool
    is_for_cpu: bool


def layer_rules(name: str, value: str) -> list[LayerRule]:
    """Of either setting, in the order in which they are written."""
    rules: dict[tuple[str, bool], LayerRule] = {}
    for entry in filter(None, map(str.strip, value.split(";"))):
        if not (match := _RULE.fullmatch(entry)):
            raise OrttuiError(f"{name}: write {entry!r} like gpu(layers.0/, layers.1/); cpu(layers.)")
        device = match[1].strip()
        is_for_cpu = device.lower().partition(":")[0] == "cpu" or device == "CPUExecutionProvider"
        for word in map(str.strip, match[2].split(",")):
            key = pattern, is_exact = word.removeprefix("=").strip(), word.startswith("=")
            if key in rules:
                raise OrttuiError(f"{name}: onnxruntime refuses the pattern {word!r}: it stands twice.")
            if is_exact and name == LAYER_SETTING_NAME:
                raise OrttuiError(f"{name}: onnxruntime refuses the pattern {word!r}: a name is never matched exactly.")
            if pattern:
                rules[key] = LayerRule(pattern, is_exact, is_for_cpu)
    return list(rules.values())


@dataclass(frozen=True)
class SessionSetup:
    """All but the limit and the stats file, which change while a model stays open."""

    level: str = "raw"
    config: Mapping[str, str] = field(default_factory=dict)
    free_dims: Mapping[str, int] = field(default_factory=dict)
    budgeted: bool = True
    """Whether the session has the resource setting at all."""

    def __post_init__(self) -> None:
        if all([self.rules(name) for name in LAYER_SETTINGS]):  # noqa: C419 - each is checked
            raise OrttuiError(f"onnxruntime refuses {ANNOTATION_SETTING_NAME} together with {LAYER_SETTING_NAME}.")
        if self.level == "raw" and self.free_dims:
            raise OrttuiError("A session with optimisation off ignores free-dimension overrides: use the basic graph.")

    def rules(self, name: str) -> list[LayerRule]:
        return layer_rules(name, self.config.get(name, ""))

    def guesses(self) -> Iterator[str]:
        for key in self.config:
            if not (key in LAYER_SETTINGS or _FOR_THE_OPTIMISER.fullmatch(key) or _WITHOUT_EFFECT.fullmatch(key)):
                yield f"what the session option {key} does to placement is not modelled"
