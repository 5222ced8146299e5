"""The flags that choose tests. `list` and `run` share them."""

from typing import Any

import click

from orttui.cli.options import ANY_PATH, filter_option, label_option, preset_option, together
from orttui.model.options import RunOptions, Shard
from orttui.model.text import printable
from orttui.select.request import Request

selection_options = together(
    filter_option,
    click.option(
        "--find",
        default="",
        metavar="TEXT",
        callback=lambda _, __, text: printable(text).strip(),
        help="Words in the name of a test, its program or its file; op:, ran:, file:, label: and binary: narrow it.",
    ),
    click.option("--affected", is_flag=True, help="Only the tests that the changes in git can reach."),
    click.option(
        "--affected-by", multiple=True, type=ANY_PATH, metavar="FILE", help="Only the tests that this file can reach."
    ),
    click.option("--commit", metavar="REVISION", help="Only the tests that this commit's files can reach."),
    click.option("--top", type=click.IntRange(1), metavar="N", help="Only the N tests that are likeliest to fail."),
    click.option("--changed", is_flag=True, help="Only the tests in files that git sees as changed."),
    click.option(
        "--since", metavar="REVISION", help="Take the changes since this revision. Alone, it means --changed."
    ),
    label_option,
    preset_option,
    click.option("--binary", "binaries", multiple=True, metavar="NAME", help="Only this binary's tests."),
    click.option("--file", "files", multiple=True, type=ANY_PATH, help="Only the tests declared in this source file."),
    click.option("--failed", is_flag=True, help="Only tests that are red, or that the last run did not reach."),
    click.option("--last", is_flag=True, help="The last run's tests, with its seed."),
    click.option("--skip-expected", "expected_failures", flag_value="skip", help="Leave out expected failures."),
    click.option("--only-expected", "expected_failures", flag_value="only", help="Only the expected failures."),
    click.option("--shard", metavar="I/N", help="The I-th of N parts, split by whole suites."),
)


def request_from(given: dict[str, Any], options: RunOptions) -> Request:
    """`given` holds the values of the command's flags."""
    since, affected = given["since"], given["affected"]
    only_changed = given["changed"] or (since and not affected)
    return Request(
        options._replace(labels=given["labels"] or options.labels),
        given["text"],
        given["find"],
        binaries=given["binaries"],
        files=given["files"],
        changed_since=(since or "HEAD") if only_changed else None,
        affected_since=(since or "HEAD") if affected else None,
        affected_by=given["affected_by"],
        commit=given["commit"],
        top=given["top"],
        fail_fast=given.get("fail_fast", False),
        failed=given["failed"],
        last=given["last"],
        expected_failures=given["expected_failures"] or "run",
        shard=None if given["shard"] is None else Shard.parse(given["shard"]),
    )
