"""The values and plain functions of node stats that the front ends handle."""

from orttui.model.errors import CancelledError
from orttui.stats.bulk import collector_paused
from orttui.stats.check import Check
from orttui.stats.file.saving import Replacement, replacement, save_temporary
from orttui.stats.generate.generated import Generated
from orttui.stats.generate.inputs import Inputs, parse_inputs
from orttui.stats.level_fit import LevelFit
from orttui.stats.partition.placement import KIB, Placement
from orttui.stats.partition.plan import Plan, Support
from orttui.stats.setting import MAX_LIMIT_KB, SETTING_NAME, setting_value
from orttui.stats.thresholds import GPU_FREE, MAX_FACTOR, OWN_LIMIT, Expect, Factors, Limits, Margin, Standing
from orttui.stats.verify import Status, Verification

__all__ = [
    "GPU_FREE",
    "KIB",
    "MAX_FACTOR",
    "MAX_LIMIT_KB",
    "OWN_LIMIT",
    "SETTING_NAME",
    "CancelledError",
    "Check",
    "Expect",
    "Factors",
    "Generated",
    "Inputs",
    "LevelFit",
    "Limits",
    "Margin",
    "Placement",
    "Plan",
    "Replacement",
    "Standing",
    "Status",
    "Support",
    "Verification",
    "collector_paused",
    "parse_inputs",
    "replacement",
    "save_temporary",
    "setting_value",
]
