"""The session option that turns resource-aware partitioning on."""

from pathlib import Path

SETTING_NAME = "session.resource_cuda_partitioning_settings"
MAX_LIMIT_KB = 2**54 - 1
"""In bytes, a larger one does not fit 64 bits."""


def setting_value(limit_kb: int | None, stats: Path) -> str:
    """The path is absolute, as onnxruntime looks for a relative one beside the model."""
    return f"{'' if limit_kb is None else limit_kb},{stats.absolute()}"


def path_warnings(stats: Path) -> list[str]:
    if "," not in str(stats.absolute()):
        return []
    return ["The path of the stats file holds a comma, which onnxruntime takes for the end of the setting."]
