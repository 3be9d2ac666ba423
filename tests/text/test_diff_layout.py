from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from tui_regress.text.diff import diff_texts
from tui_regress.text.diff_layout import side_by_side, unified, wrap
from tui_regress.text.diff_words import Span

FAMILY = "👨‍👩‍👧"
PIECES = [
    "a",
    " word",
    "x" * 25,
    "東京",
    "한글",
    "🙂",
    FAMILY,
    "👍🏽",
    "⚠️",
    "🇫🇷",
    "e\u0301",
    "कि",
    "\ny",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def text_of(cell):
    return cell and "".join(span.text for span in cell.spans)


def test_the_shorter_side_is_padded_so_that_the_next_line_starts_level():
    diff = diff_texts("Takes 30 days.\nBye", "Takes 14 days from delivery.\nBye")
    rows = side_by_side(diff, 20).rows
    assert [(text_of(row.left), text_of(row.right)) for row in rows] == [
        ("Takes 30 days.", "Takes 14 days from "),
        (None, "delivery."),
        ("Bye", "Bye"),
    ]
    assert [row.right[:3] for row in rows] == [("+", 1, False), ("+", None, True), (" ", 2, False)]


def test_unified_keeps_unrelated_lines_together_and_relatives_adjacent():
    left = "one two three four\nfive six seven eight\nTakes 30 days."
    right = "red green blue pink\ncat dog owl fox\nTakes 14 days."
    rows = unified(diff_texts(left, right), 40).rows
    assert [f"{row.left.sign}{row.left.number}" for row in rows] == [
        *("-1", "-2", "+1", "+2"),
        *("-3", "+3"),
    ]


def test_unchanged_runs_fold_and_the_readers_place_survives_unfolding():
    lines = [f"line {number}" for number in range(40)]
    diff = diff_texts("\n".join(lines), "\n".join([*lines[:20], "line twenty", *lines[21:]]))
    folded, whole = side_by_side(diff, 30), side_by_side(diff, 30, context=None)
    assert [row.folded for row in folded.rows] == [17, *[0] * 7, 16]
    assert (folded.changes, folded.opens_at) == ([4], 4)
    assert whole.row_of(folded.rows[4].pair) == 20
    assert folded.row_of(5) == 0


def test_identical_answers_are_not_folded_away():
    text = "line\n" * 30
    layout = unified(diff_texts(text, text), 30)
    assert (len(layout.rows), layout.changes) == (31, [])


def test_each_change_inside_a_long_paragraph_has_its_row():
    filler = "word " * 100
    layout = side_by_side(diff_texts(f"{filler}30 {filler}up", f"{filler}14 {filler}down"), 20)
    found = [[s.text for s in layout.rows[row].right.spans if s.changed] for row in layout.changes]
    assert found == [["14"], ["down"]]


def test_an_emoji_is_never_cut_in_two():
    assert wrap([Span(FAMILY * 3)], 5) == [[Span(FAMILY * 2)], [Span(FAMILY)]]


@given(TEXTS, TEXTS, st.integers(2, 40))
def test_rows_fit_and_hold_every_character_with_its_mark(left, right, width):
    diff = diff_texts(left, right)
    split, single = side_by_side(diff, width, None), unified(diff, width, None)

    def characters(parts):
        return [
            (c, span.changed) for part in parts if part for span in part.spans for c in span.text
        ]

    for side, other_sign in (("left", "+"), ("right", "-")):
        wanted = characters(getattr(pair, side) for pair in diff.pairs)
        for cells in (
            [getattr(row, side) for row in split.rows],
            [row.left for row in single.rows if row.left.sign != other_sign],
        ):
            assert characters(cells) == wanted
            assert all(cell_len(text_of(cell)) <= width for cell in cells if cell)
    assert bool(split.changes) == bool(single.changes) == (left != right)
