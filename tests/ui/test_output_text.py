from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from orttui.ui.widgets.output_text import OutputText

TEXT = st.text(st.sampled_from("ab é漢\n"), max_size=120)


@given(TEXT, st.integers(8, 30))
def test_rows_lose_nothing_fit_and_scroll_back_the_same_way(text, width):
    output = OutputText(text.encode())
    rows = output.rows(0, 500, width)
    assert "".join(row.text for row in rows) == text.replace("\n", "")
    assert all(cell_len(row.text) <= width for row in rows)
    assert [output.back(output.size, count, width) for count in range(len(rows), 0, -1)] == [row.start for row in rows]


def test_search_crosses_block_boundaries_both_ways():
    place = (1 << 20) - 3
    output = OutputText(b"x" * place + b"Needle" + b"x" * place)
    assert output.find("needle", 0, backwards=False, stop=bool) == place
    assert output.find("needle", output.size, backwards=True, stop=bool) == place
    assert output.find("needle", place + 1, backwards=False, stop=bool) is None
