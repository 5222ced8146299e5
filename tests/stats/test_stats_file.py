from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.model.errors import OrttuiError
from orttui.stats.file.ort_reading import read_as_ort
from orttui.stats.file.rows import HEADER, render, why_unreadable
from orttui.stats.file.saving import replacement
from orttui.stats.file.stats_file import parse_stats

A, B = "conv_12345678901234567890", "relu 1_9876543210987654321"
ROWS = {A: (1, 12800, 0, 1234567), B: (0, 0, 512, 0)}
CLEAN = f"{HEADER}\n{A},1,12800,0,1234567\n{B},0,0,512,0\n"
BODY = CLEAN.partition("\n")[2]


def parse(data, known=()):
    return parse_stats(Path("stats.csv"), data.encode() if isinstance(data, str) else data, known)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (CLEAN, None),
        (CLEAN.replace("\n", "\r\n"), None),
        (CLEAN.replace("\n", "\n\n").rstrip(), None),
        (CLEAN.replace(",", ", "), None),
        (CLEAN.replace("12800", "12800.0"), None),
        ("\ufeff" + CLEAN, (1, "rejects", "BOM")),
        ("\ufeff" + BODY, (1, "misreads", "BOM")),
        (CLEAN.encode("utf-16"), (1, "rejects", "UTF-16")),
        (CLEAN.replace("\n", "\r"), (2, "misreads", "carriage return alone")),
        (CLEAN + "  \n", (4, "rejects", "blank line")),
        (CLEAN[1:], (1, "rejects", "header")),
        ("Stats of 3 May, 2026\n" + CLEAN, (1, "rejects", "2 comma-separated")),
        (CLEAN.replace(",", ";"), (2, "rejects", "semicolons")),
        (CLEAN.replace(",", "\t"), (2, "rejects", "tabs")),
        (CLEAN.replace(",", " , "), (2, "misreads", "spaces")),
        (CLEAN.replace(A, f'"{A}"'), (2, "misreads", "quotes")),
        (CLEAN.replace("12800", "1.28e4"), (2, "misreads", "leading digits")),
    ],
)
def test_files_are_read_as_meant_and_the_first_fault_is_named(data, problem):
    file = parse(data)
    assert file.rows == ROWS
    if problem is None:
        assert file.problems == []
    else:
        assert file.problems[0][:2] == problem[:2]
        assert problem[2] in file.problems[0].cause
    rewritten = parse(render(file.rows, file.comments))
    assert (rewritten.ort_rows, rewritten.problems) == (ROWS, [])


@pytest.mark.parametrize("size", ["12.800", "-5", "12kB", "1.5", "NaN", "", "9" * 30, "12,800"])
def test_an_unclear_size_is_not_guessed_and_survives_a_rewrite(size):
    file = parse(CLEAN.replace("12800", size))
    assert list(file.rows) == [B]
    assert [line for line, _ in file.unreadable] == [problem.line for problem in file.problems] == [2]
    assert f"# unreadable: {A},1,{size},0".encode() in render(file.rows, file.comments)


def test_the_last_duplicate_wins():
    file = parse(f"{CLEAN}{A},7,0,0,0\n")
    assert (file.rows[A], file.ort_rows[A], file.repeated) == ((7, 0, 0, 0), (7, 0, 0, 0), [A])


NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), min_size=1)
KEYS = st.builds("{}_{}".format, NAMES, st.integers(0, 2**64 - 1)).filter(lambda key: not why_unreadable(key))


@given(st.dictionaries(KEYS, st.tuples(*[st.integers(0, 2**62)] * 4)))
def test_what_is_written_is_read_back_by_both_readers(rows):
    file = parse(render(rows), rows)
    assert (file.rows, file.ort_rows, file.problems) == (rows, rows, [])


@given(st.lists(st.sampled_from([*',;\t\r\n "#-.e\ufeff\xe9', A, "12", "0", ",1,2,3,4", "\n"]), max_size=40))
def test_no_difference_between_the_two_readings_goes_untold(pieces):
    try:
        file = parse("".join(pieces))
    except OrttuiError as error:
        assert str(error).startswith("stats.csv:")
    else:
        ort = read_as_ort("".join(pieces).encode())
        assert file.ort_rows == (None if ort.rejections else ort.rows)
        assert file.problems or all(file.ort_rows[key] == sizes for key, sizes in file.rows.items())


def test_replacing_keeps_every_older_version(tmp_path):
    path = tmp_path / "stats.csv"
    path.write_text("a_1,1,0,0,0\nb_1,1,0,0,0\n")
    change = replacement(path, b"b_1,1,0,0,0\na_2,1,0,0,0\n")
    assert change.difference() == ["- a_1,1,0,0,0", "+ a_2,1,0,0,0"]
    backups = change.apply(), replacement(path, b"third").apply()
    assert [file.read_text()[:3] for file in (*backups, path)] == ["a_1", "b_1", "thi"]


def test_a_file_that_changed_after_the_difference_is_left_alone(tmp_path):
    path = tmp_path / "stats.csv"
    path.write_text("old")
    change = replacement(path, b"new")
    path.write_text("edited meanwhile")
    with pytest.raises(OrttuiError, match="changed after"):
        change.apply()
    assert path.read_text() == "edited meanwhile"
