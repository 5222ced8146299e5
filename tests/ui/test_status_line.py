"""What the line under the tests says, and in which colours."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual.theme import BUILTIN_THEMES

from orttui.controller.progress import RunProgress
from orttui.model.events import RoundStarted, RunStarted, TestStarted
from orttui.model.standing import Evidence, RunState, standing_of
from orttui.model.tests import Judged, Judgement, Outcome, Result, TestId, Verdict
from orttui.ui.looks import TONES
from orttui.ui.widgets.headline import headline_pieces, rows_of
from tests.support.screen import SMALL, opened

NUMBER = st.sampled_from([0, 0, 0, 1, 7373])
RUNS = st.builds(
    lambda **known: Evidence(**known),
    state=st.sampled_from([RunState.FINISHED, RunState.FINISHED, RunState.CANCELLED, None]),
    unexpected=NUMBER,
    part=st.sampled_from(["", "412 of 7,373 tests"]),
    untested=st.sampled_from([(), ("softmax_impl.cu",)]),
)


@given(RUNS, NUMBER, NUMBER, NUMBER, st.sampled_from(["", "[watching sources] [412 affected]"]))
def test_the_last_run_leads_nothing_is_cut_and_only_green_is_green(run, reds, stale, unbuilt, modes):
    standing = standing_of(run._replace(earlier_reds=reds, out_of_date=stale, pending_builds=unbuilt))
    rows = rows_of(headline_pieces(standing, run), [("7,000 pass, 373 skip", ""), ("ran on CPU 9", "dim")], modes, 78)
    lines = ["".join(text for text, _ in row) for row in rows]
    said = " ".join(" ".join(lines).split())
    assert all(cell_len(line) <= 78 for line in lines) and lines[-1].endswith(modes)
    assert said[2:].removeprefix("Last run: ").startswith(standing.verdict)
    assert all(caveat.text in said for caveat in standing.caveats)
    looks_green = "✓" in said or any(tone == "good" for row in rows for _, tone in row)
    assert looks_green == (standing.green and not run.untested)


async def test_a_narrow_screen_gives_the_reasons_a_second_row(workshop):
    shop = workshop(a="A.One\nA.Two\nA.Red fail old")
    shop.run()
    shop.save("a", "A.One print edited\nA.Two\nA.Red fail old")
    async with opened(shop.root, SMALL) as user:
        await user.filter("A.One", "enter")
        first, second = user.text.split("\n")[-3:-1]
        assert first == " ✗ Last run: All as expected: 0 unexpected (only 1 of 3 tests)."
        assert second == " 1 red from earlier runs.  2 results are out of date.  1 pass"
        await user.press("escape", "a")
        assert user.status_line == " ✗ FAILED: 1 unexpected  2 pass, 1 fail"


def test_where_tests_ran_is_shown_if_there_is_room():
    def line(width):
        (row,) = rows_of([("✓ Fine", "")], [("9 pass", ""), ("ran on CUDA 9", "dim")], "", width)
        return "".join(text for text, _ in row)

    assert (line(29), line(28)) == ("✓ Fine  9 pass  ran on CUDA 9", "✓ Fine  9 pass")


def test_progress_promises_an_end_only_when_it_can_know(monkeypatch):
    now, (new, quick, slow) = [0.0], (TestId("a", name) for name in ("A.New", "A.Quick", "A.Slow"))
    monkeypatch.setattr("orttui.controller.progress.time", SimpleNamespace(monotonic=lambda: now[0]))
    progress = RunProgress(RunStarted([new, quick, slow], 1, 8, {quick: 1000, slow: 40_000}, [], {}, {}))

    def finish(test, ms):
        progress.take(Judged(Result(test, Outcome.PASS, ms), Judgement(Verdict.OK)))

    assert progress.seconds_left == 0
    finish(new, 5)
    assert progress.seconds_left == pytest.approx(40, abs=0.1)  # eight workers make one test no shorter
    progress.take(TestStarted(quick, None))
    now[0] = 3
    assert progress.seconds_left == 0
    finish(quick, 3000)
    finish(slow, 20_000)
    progress.take(RoundStarted(2))
    assert progress.seconds_left == pytest.approx(20, abs=0.1)


def contrast(style):
    def luminance(colour):
        parts = [value / 255 for value in colour.get_truecolor()]
        linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in parts]
        return sum(weight * value for weight, value in zip((0.2126, 0.7152, 0.0722), linear, strict=True))

    darker, lighter = sorted(map(luminance, (style.color, style.bgcolor)))
    return (lighter + 0.05) / (darker + 0.05)


async def test_every_tone_can_be_read_in_every_theme(workshop):
    """By the colours that are really drawn: in the tree, under its cursor, in the details and in the status line."""
    samples = [(f"@{tone or 'plain'} ", tone) for tone in TONES]
    async with opened(workshop(a="A.One").root) as user:
        for theme in (name for name in BUILTIN_THEMES if "ansi" not in name):
            user.app.theme = theme
            await user.pilot.pause()
            user.view.details.show("Details", samples)
            user.app.screen.query_one("#status").show(*samples)
            await user.pilot.pause()
            drawn = [
                part for strip in user.app.screen._compositor.render_strips() for part in strip if "@" in part.text
            ]
            assert len(drawn) == 2 * len(TONES)
            if theme.startswith("textual"):
                assert len({part.style.color for part in drawn if part.text in ("@dim ", "@plain ")}) > 2
            for parts, needed in (
                ([*drawn, *user.view.tests.strip(samples)], 4.45),
                (user.view.tests.strip(samples, at_cursor=True), 2.95),
            ):
                assert [(theme, part.text, part.style) for part in parts if contrast(part.style) < needed] == []
