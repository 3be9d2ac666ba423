from datetime import date

import pytest

from tui_regress.errors import UserError
from tui_regress.files.cells import read_date, read_flag, read_number, value_at


def test_flags():
    assert [read_flag(v, "f") for v in ("TRUE", " yes", "1", 1, True)] == [True] * 5
    assert [read_flag(v, "f") for v in ("FALSE", "No", "0", 0, False)] == [False] * 5
    assert read_flag(" ", "f") is None
    with pytest.raises(UserError, match="hard is 'maybe'; write true or false"):
        read_flag("maybe", "hard")


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1,5", 1.5),
        ("0,125", 0.125),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1 234", 1234),
        ("$0.02", 0.02),
        ("12%", 0.12),
        ("1e-3", 0.001),
        ("−2", -2),
        (7, 7),
        ("n/a", None),
        ("", None),
    ],
)
def test_numbers(text, number):
    assert read_number(text, "n") == number


@pytest.mark.parametrize("value", ["1,234", "inf", "soon", True, 10**400, [1]], ids=range(6))
def test_what_is_not_surely_one_number_is_refused(value):
    with pytest.raises(UserError, match="n is"):
        read_number(value, "n")


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14",
        "2026/3/14",
        "14.03.2026",
        "14/03/2026",
        "3/14/2026",
        "14 Mar 2026",
        "March 14, 2026",
        "2026-03-14T09:00:00Z",
        "20260314",
        1773478800,
        "1773478800000",
    ],
)
def test_dates(text):
    assert read_date(text, "d") == date(2026, 3, 14)


@pytest.mark.parametrize(("text", "cause"), [("01/02/2026", "either way"), ("2026-02-30", "YYYY")])
def test_a_doubtful_date_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        read_date(text, "d")


def test_dotted_paths():
    row = {"Choices": [{"text": "a"}, {"text": "b"}], "gen_ai.x": {"y": 0}, "raw": '{"k": [5]}'}
    paths = ("choices.0.text", "choices[-1].text", "gen_ai.x.y", "raw.k.0", "choices.7.text")
    assert [value_at(row, path) for path in paths] == ["a", "b", 0, 5, None]
