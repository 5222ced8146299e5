from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from orttui.ui.widgets.output_text import OutputText

FRAME = "./unit(+0x483d54b) [0x55b1a867254b]\n"
LIBC = "#3  0x00007ffff7644472 in __GI_abort () at ./stdlib/abort.c:79\n"
OWN = "#4  0x000055555556293d in pool::Take (sizes=std::vector of length 0, index=3) at /src/pool.cc:5\n"
TEXT = st.text(st.sampled_from("ab é漢\n"), max_size=120)


@given(TEXT, st.integers(8, 30))
def test_rows_lose_nothing_fit_and_scroll_back_the_same_way(text, width):
    output = OutputText(text.encode())
    rows = output.rows(0, 500, width)
    assert "".join(row.text for row in rows) == text.replace("\n", "")
    assert all(cell_len(row.text) <= width for row in rows)
    assert [output.back(output.size, count, width) for count in range(len(rows), 0, -1)] == [row.start for row in rows]


@given(
    st.lists(st.one_of(TEXT.map(lambda text: f"{text}\n"), st.sampled_from([FRAME * 3, LIBC, OWN])), max_size=6),
    st.integers(8, 60),
)
def test_folded_frames_scroll_back_the_same_way(parts, width):
    output = OutputText("".join(parts).encode())
    rows = output.rows(0, 500, width)
    assert [row.start for row in rows[1:]] == [row.end for row in rows[:-1]]
    assert not any("0x" in row.text for row in rows)
    assert [output.back(output.size, count, width) for count in range(len(rows), 0, -1)] == [row.start for row in rows]


def test_it_wraps_at_words_keeps_a_lines_tone_and_folds_only_bare_addresses():
    named = "  0x55b1a8674dad: onnxruntime::Run()\n"
    text = f"a.cc:1:2: error: one two three four five six seven eight\n{FRAME * 30}{named}{FRAME}"
    assert [(row.text, row.tone) for row in OutputText(text.encode()).rows(0, 9, 45)] == [
        ("a.cc:1:2: error: one two three four five six ", "bad"),
        ("seven eight", "bad"),
        ("… 30 stack frames that are only addresses", "dim"),
        (named.rstrip(), ""),
        (FRAME.rstrip(), ""),
    ]


def test_search_crosses_block_boundaries_both_ways():
    place = (1 << 20) - 3
    output = OutputText(b"x" * place + b"Needle" + b"x" * place)
    assert output.find("needle", 0, backwards=False, stop=bool) == place
    assert output.find("needle", output.size, backwards=True, stop=bool) == place
    assert output.find("needle", place + 1, backwards=False, stop=bool) is None
