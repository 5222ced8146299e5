"""From words or a change to tests, and from a failure to its cause."""

import re
import shutil

import pytest

from orttui.triage.triage import TriageRequest
from tests.support.programs import programs_build
from tests.support.screen import SMALL, is_green, opened

ORT_TESTS = """
TEST(SoftmaxOperator, Simple) {
  OpTester test("Softmax");  // the plain one
}

TEST(Other, Later) { OpTester test("LogSoftmax"); }
"""


def rows(user):
    return [user.view.tests.label(row) for row in user.view.tests.rows]


async def test_words_names_and_filters_each_say_which_is_in_effect(workshop):
    shop = workshop(a="Resize.Linear\nResize.LinearToo fail x\nResize.Cubic fail y\nTopK.Linear")
    shop.run()
    async with opened(shop.root, SMALL) as user:
        await user.filter("linear RESIZE")
        assert "words: 2 of 4 match" in user.text and re.search(r"Resize 2/3 +✗1 ✓1", user.text)
        await user.filter("Resize.Linear")
        assert "gtest filter: 1 of 4 match" in user.text and re.search(r"✓ Resize 1/3 +✓1\n", user.text)
        await user.filter("*.Linear-TopK*")
        assert "gtest filter: 1 of 4 match" in user.text
        await user.filter("cubik")
        assert "Did you mean Cubic?" in user.text
        await user.filter("topk", "enter")
        assert "(only 1 of 4 tests)" in user.app.screen.status.report.verdict_line
    assert list(shop.run("--last").tests) == ["TopK.Linear"]
    async with opened(shop.root) as user:
        assert "/ topk" in user.text


def test_find_in_commands(workshop):
    shop = workshop(a="Resize.Linear\nTopK.Linear", b="Resize.Cubic")
    assert list(shop("list", "--json", "--find", "resize file:b.cc").tests) == ["Resize.Cubic"]
    assert list(shop.run("--find", "linear binary:a", "--filter", "Top*").tests) == ["TopK.Linear"]
    for command in ("list", "run"):
        done = shop(command, "--find", "resiez")
        assert done.status == 2 and "did you mean Resize" in done.err
    assert shop("run", "--filter", "resize").status == 2


async def test_a_test_with_no_result_shows_its_source_and_operators(zoo):
    source = zoo.root / "onnxruntime/test/providers/softmax_test.cc"
    source.parent.mkdir(parents=True)
    source.write_text(ORT_TESTS)
    shutil.copy(programs_build() / "scripted", zoo.program)
    zoo.program.with_suffix(".tests").write_text(
        f"file {source}\nline 2\nSoftmaxOperator.Simple\nline 6\nOther.Later\n"
    )
    zoo.as_ort()
    assert zoo("list", "--json").column("operators") == {
        "SoftmaxOperator.Simple": ["Softmax"],
        "Other.Later": ["LogSoftmax"],
    }
    async with opened(zoo.root) as user:
        await user.filter("op:softmax")
        await user.press("G")
        assert rows(user) == ["zoo", "SoftmaxOperator", "Simple"]
        assert "operators Softmax" in user.text and "expected: pass" in user.text
        assert "Source, softmax_test.cc:2" in user.text and "the plain one" in user.text and "Later" not in user.text
        assert ('"Softmax"', "warn") in user.view.pager._pieces(user.view.pager.rows[1])
        await user.press("k")
        assert re.search(r"Operators.*\n.*1  Softmax", user.text)


async def test_affected_tests_are_marked_with_reasons_and_follow_saves(workshop):
    shop = workshop(a="A.One", b="B.One", c="C.One")
    shop.commit()
    shop.save("a", "A.One print edited")
    async with opened(shop.root) as user:
        await user.press("A")
        assert "[1 affected]" in user.status_line and "chosen: " in user.text
        await user.press("r")
        assert is_green(user, "1 pass") and "(only 1 of 3 tests)" in user.status_line
        await user.press("W")
        shop.save("b", "B.One fail new")
        await user.until("✗ FAILED: 1 unexpected  1 pass, 1 fail")
        assert "[2 affected]" in user.status_line
    done = shop("list", "--json", "--affected-by", "src/c.cc")
    assert list(done.tests) == ["C.One"] and done.tests["C.One"]["chosen"]
    assert "no such file" in shop("run", "--affected-by", "src/none.cc").err


async def test_the_editor_offers_the_tests_own_line_first(zoo, monkeypatch):
    monkeypatch.setenv("EDITOR", f"sh -c 'echo $0 >> {zoo.scratch}/edited'")
    zoo.script(A="fail a")
    lines = zoo("list", "--json").column("line")
    async with opened(zoo.root) as user:
        await user.filter("Script.A", "enter")
        await user.press("e")
        assert re.search(rf"zoo.cc:{lines['Script.A']} +test.*\n.*zoo.cc:\d+ +assertion", user.text)
        await user.press("enter")
        await user.filter("Basic.Fails", "enter")
        await user.press("e")
    assert zoo.notes("edited") == [f"+{lines['Script.A']}", f"+{lines['Basic.Fails']}"]


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
async def test_one_key_gets_a_crashs_backtrace(zoo):
    async with opened(zoo.root) as user:
        await user.filter("Crash.Segfaults", "enter")
        assert "T backtrace" in user.text
        await user.press("T")
        assert "Backtrace" in user.text and "Crash_Segfaults_Test::TestBody" in user.text


async def test_suites_sort_by_name_status_and_time(workshop):
    shop = workshop(a="S10.One\nS9.One sleep 300\nT.One fail x")
    shop.run()
    async with opened(shop.root) as user:
        orders = []
        for _ in range(3):
            orders.append([label for label in rows(user)[1:] if label != "One"])
            await user.press("S")
        assert orders == [["S9", "S10", "T"], ["T", "S9", "S10"], ["S9", *orders[2][1:]]]


async def test_the_mouse_folds_rows_presses_footer_keys_and_dismisses_the_banner(workshop):
    shop = workshop(a="A.One", b="B.One")
    (shop.build / "bin" / "b").unlink()
    async with opened(shop.root, SMALL) as user:
        assert "x cancel" not in user.text and "f failed" not in user.text
        await user.click_on("Not built")
        assert "Not built" not in user.text
        await user.click_on("▾")
        assert rows(user) == ["a", "A", "b"]
        await user.click_on("a all")
        assert "FAILED" in user.status_line and "f failed" in user.text


async def test_in_a_triage_what_needs_action_starts_open(workshop, tmp_path):
    shop = workshop(a="A.Known fail old\nA.New if broken; fail new")
    shop.run()
    shop("expect", "record", "--yes")
    (shop.build / "broken").touch()
    (tmp_path / "run.json").write_text(shop.run().out)
    async with opened(shop.root, triage=TriageRequest([tmp_path / "run.json"])) as user:
        assert "✗ A.New" in user.text and "A.Known" not in user.text and user.view.tests.current.name == "A.New"


async def test_the_last_run_compares_with_a_log(workshop, tmp_path):
    shop = workshop(a="A.One if broken; fail new")
    (tmp_path / "old.json").write_text(shop.run().out)
    (shop.build / "broken").touch()
    async with opened(shop.root) as user:
        await user.press("a", "C")
        await user.type(str(tmp_path / "old.json"))
        await user.press("enter")
        assert "1 newly failing" in user.text


async def test_options_reach_the_run_through_toggles_and_choices(workshop):
    shop = workshop(a="A.One env SIZE=a b\nA.DISABLED_Two")
    async with opened(shop.root, SMALL) as user:
        await user.press("O", *["down"] * 5)
        await user.type("'SIZE=a b'")
        await user.press(*["down"] * 6, "space", "down", "enter", "down", "down", "down", "space", "enter")
        assert user.status_line.endswith(" [skip expected failures, with disabled]")
        await user.press("a")
        assert user.app.screen.status.counts_line == "2 pass"


async def test_the_label_of_the_focused_field_is_lit(zoo):
    def lit(selector):
        return [str(label.content) for label in user.app.screen.query(selector) if label.styles.text_style.bold]

    async with opened(zoo.root) as user:
        await user.press("slash")
        assert len(lit("SearchBar > Static")) == 1
        await user.press("escape")
        assert lit("SearchBar > Static") == []
        await user.press("O", "down", "down")
        assert lit(".field > Static") == ["Retries"]


async def test_a_chosen_theme_is_kept(zoo):
    async with opened(zoo.root) as user:
        user.app.theme = "nord"
        await user.settle()
    async with opened(zoo.root) as user:
        assert user.app.theme == "nord"


@pytest.mark.parametrize(
    "words", ["zoo: {}:7: int Take(): Assertion `n' failed.", "Assertion failed: n, file {}, line 7"]
)
async def test_the_editor_opens_at_a_failed_assert(zoo, monkeypatch, words):
    monkeypatch.setenv("EDITOR", f"sh -c 'echo $0 $1 > {zoo.scratch}/edited'")
    (source := zoo.root / "pool.cc").touch()
    zoo.script(A=f"print {words.format(source)}\nsignal 6")
    async with opened(zoo.root) as user:
        await user.filter("Script.A")
        await user.press("a", "e", "enter")
    assert zoo.notes("edited") == [f"+7 {source}"]
