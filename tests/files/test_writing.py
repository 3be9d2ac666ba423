"""What is written or edited reads back the same, and nothing is ever half written."""

import codecs
import gzip
import json

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tui_regress.errors import UserError
from tui_regress.files.atomic import refuse_overwriting_input, write_atomic
from tui_regress.files.editing import edited
from tui_regress.files.rows import read_rows
from tui_regress.files.writing import write_rows

COLUMNS = ("id", "input", "expected")
TEXT = st.text(
    st.sampled_from(',;\t"\r\n =\\_x0\0{}[]') | st.characters(codec="utf-8"), max_size=12
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)
SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".xlsx")


def rows_of(suffix, data):
    values = VALUES if "json" in suffix else TEXT
    pairs = data.draw(st.lists(st.tuples(values, values), min_size=1, max_size=4))
    return [{"id": f"r{n}", "input": a, "expected": b} for n, (a, b) in enumerate(pairs)]


def read(path):
    return [row.values for row in read_rows(path, columns=COLUMNS)]


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=25)
@given(data=st.data())
def test_rows_survive_writing_and_editing(tmp_path, suffix, data):
    path, rows = tmp_path / f"f{suffix}", rows_of(suffix, data)
    write_rows(path, rows)
    assert read(path) == rows
    index, new = data.draw(st.integers(0, len(rows) - 1)), rows_of(suffix, data)[0]
    path.write_bytes(edited(path, COLUMNS, {index: {"input": new["input"]}}, [new]))
    rows[index]["input"] = new["input"]
    assert read(path) == [*rows, new]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "f.csv",
            'Title\r\n\r\nID;"Input";Expected\r\n"a";"x\r\ny";1\r\n;;\r\n"b";z;2',
            'Title\r\n\r\nID;"Input";Expected;hard\r\n"a";"x\r\ny";1\r\n;;\r\n"b";z;"é;";true\r\n'
            "c;;;\r\n",
        ),
        (
            "f.csv",
            'id, expected\na, "1, 2"\nb, 2\n',
            'id, expected, hard\na, "1, 2"\nb, é;, true\nc, , \n',
        ),
        (
            "f.jsonl",
            '{"id":"a","n":1.50}\n\n{ "id":"b",  "Expected" : 2, "n":1e3 }',
            '{"id":"a","n":1.50}\n\n{ "id":"b",  "Expected" : "é;", "n":1e3, "hard": true }\n'
            '{"id": "c"}\n',
        ),
        (
            "f.json",
            '[\n  {"id": "a"},\n  {\n    "id": "b"\n  }\n]\n',
            '[\n  {"id": "a"},\n  {\n    "id": "b",\n    "expected": "é;",\n    "hard": true\n'
            '  },\n  {"id": "c"}\n]\n',
        ),
    ],
)
@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: text.encode("utf-8-sig"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    ],
)
def test_an_edit_touches_no_other_byte(tmp_path, name, before, after, encode):
    path = tmp_path / name
    path.write_bytes(encode(before))
    changes = {1: {"expected": "é;", "hard": True}}
    assert edited(path, COLUMNS, changes, [{"id": "c"}]) == encode(after)


def test_an_edit_keeps_windows_1252_or_refuses(tmp_path):
    path = tmp_path / "f.csv"
    path.write_bytes(b"id,input\na,caf\xe9\n")
    assert edited(path, COLUMNS, {0: {"id": "€"}}, []) == b"id,input\n\x80,caf\xe9\n"
    with pytest.raises(UserError, match="cannot hold '東'"):
        edited(path, COLUMNS, {0: {"id": "東"}}, [])


def test_an_edit_keeps_gzip_and_fills_an_empty_list(tmp_path):
    path = tmp_path / "f.json.gz"
    path.write_bytes(gzip.compress(b"[]"))
    content = edited(path, COLUMNS, {}, [{"id": "a"}, {"id": "b"}])
    assert json.loads(gzip.decompress(content)) == [{"id": "a"}, {"id": "b"}]


def test_a_workbook_with_formulas_is_not_edited(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "input"], ["a", "=1+1"]):
        book.active.append(row)
    book.save(tmp_path / "f.xlsx")
    with pytest.raises(UserError, match="formula"):
        edited(tmp_path / "f.xlsx", COLUMNS, {0: {"id": "b"}}, [])


def test_a_formula_is_text_in_a_workbook_and_warned_of_in_csv(tmp_path):
    rows = [{"id": "a", "input": "=2+3", "expected": "-5"}]
    assert write_rows(tmp_path / "f.xlsx", rows) == []
    assert openpyxl.load_workbook(tmp_path / "f.xlsx").active["B2"].data_type == "s"
    [warning] = write_rows(tmp_path / "f.csv", rows)
    assert "1 cell" in warning


def test_a_late_column_reaches_the_header(tmp_path):
    write_rows(tmp_path / "f.csv", [{"id": "a"}, {"id": "b", "checks": [{"type": "x"}]}])
    assert read(tmp_path / "f.csv") == [
        {"id": "a", "checks": ""},
        {"id": "b", "checks": '[{"type": "x"}]'},
    ]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_interrupted_write_leaves_the_old_file(tmp_path, suffix):
    def rows():
        yield {"id": "a"}
        raise KeyboardInterrupt

    path = tmp_path / f"f{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_rows(path, rows())
    assert [(p, p.read_text()) for p in tmp_path.iterdir()] == [(path, "old")]


def test_links_and_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_atomic(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )
    with pytest.raises(UserError, match="also an input"):
        refuse_overwriting_input(link, real)
