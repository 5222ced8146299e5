"""`orttui stats`: generate, check and verify the node stats of resource-aware partitioning."""

import click

from orttui.cli.stats_check import check
from orttui.cli.stats_generate import generate
from orttui.cli.stats_verify import verify


@click.group(commands=[generate, check, verify])
def stats() -> None:
    """Generate, check and verify node stats for CUDA partitioning."""
