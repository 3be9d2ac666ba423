import tomllib
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tui_regress import keys
from tui_regress.decisions.choice import read_stages
from tui_regress.decisions.due_dates import read_due_date
from tui_regress.decisions.log import read_decisions
from tui_regress.decisions.logfile import append, to_toml
from tui_regress.errors import UserError

ENTRY = {"decision": "go", "by": "naïve 東京", "gate": {"alpha": 0.05}}
TYPED = '# agreed on the call\n[[decision]]\ndecision = "no-go"   # for now\nticket = 7'


@pytest.mark.parametrize(
    "before",
    [b"", TYPED.encode(), b"\xef\xbb\xbf" + TYPED.replace("\n", "\r\n").encode(), b"# only this"],
)
def test_what_people_typed_stays_byte_for_byte(tmp_path, before):
    log = tmp_path / "decisions.toml"
    log.write_bytes(before)
    append(log, ENTRY)
    append(log, {"action": "plan"}, "rollout")
    append(log, ENTRY)
    after = log.read_bytes()
    assert after.startswith(before)
    assert after.count(b"\r\n") in (0, after.count(b"\n"))
    assert [decision.values for decision in read_decisions(log)][-2:] == [ENTRY, ENTRY]


@pytest.mark.parametrize(
    ("before", "said"),
    [
        (b'[[decision]]\nby = "unclosed\n', "line 2: not valid TOML"),
        (b"[[decision]]\nformat = 2\n", "line 2: this entry has format 2"),
        (b'[decision]\nby = "kim"\n', r"must start with \[\[decision\]\]"),
        (b"decision = []\n", "nothing can be added"),
        (b'cases = "cases.jsonl"\n', "not a decision log"),
        ("# café\n".encode("cp1252"), "must be UTF-8"),
    ],
)
def test_a_log_that_cannot_take_an_entry_is_left_alone(tmp_path, before, said):
    log = tmp_path / "decisions.toml"
    log.write_bytes(before)
    with pytest.raises(UserError, match=said):
        append(log, ENTRY)
    assert log.read_bytes() == before


def test_simultaneous_decisions_all_arrive(tmp_path):
    log = tmp_path / "new" / "decisions.toml"
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: append(log, ENTRY | {"by": str(n)}), range(24)))
    assert sorted(int(decision.by) for decision in read_decisions(log)) == list(range(24))


@given(st.text(), st.lists(st.text(max_size=6), max_size=5))
def test_any_text_reads_back_the_same(text, items):
    entry = {"note": text + '"""\n[[decision]]\u202e', "cases": items, "gate": {text: 1}}
    written = to_toml(entry)
    assert tomllib.loads(written) == {"decision": [entry]}
    assert "\u202e" not in written


def test_keys_and_lone_surrogates_never_reach_the_log(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "fake-key-7Q2X")
    keys.remember_environment()
    (entry,) = tomllib.loads(to_toml({"note": "fake-key-7Q2X \ud83d"}).encode().decode())[
        "decision"
    ]
    assert "7Q2X" not in entry["note"]
    assert entry["note"].endswith("\ufffd")


@pytest.mark.parametrize(
    ("typed", "day"),
    [
        ("2027-01-15", "2027-01-15"),
        ("15.01.2027", "2027-01-15"),
        ("1/15/2027", "2027-01-15"),
        ("Jan 15th, 2027", "2027-01-15"),
        ("15th of January", "2027-01-15"),
        ("dec 31", "2026-12-31"),
        (" Tomorrow ", "2026-12-31"),
        ("by Friday", "2027-01-01"),
        ("wed", "2027-01-06"),
        ("2w", "2027-01-13"),
        ("+3d", "2027-01-02"),
        ("next week", "2027-01-06"),
        ("in 2 months", "2027-02-28"),
    ],
)
def test_dates_as_people_type_them(typed, day):
    assert read_due_date(typed, date(2026, 12, 30)) == date.fromisoformat(day)


@pytest.mark.parametrize("typed", ["", "soon", "02/03/2027", "31 Feb", "2026-12-29", "next friday"])
def test_unclear_or_past_dates_are_refused(typed):
    with pytest.raises(UserError):
        read_due_date(typed, date(2026, 12, 30))


def test_stages_as_people_type_them():
    assert read_stages("Internal, 0.5 %; 7% 100") == ["internal", "0.5%", "7%", "100%"]
    for typed in ("", "5,25", "5,5,100", "0,100", "5,internal,100", "5,200", "half,100"):
        with pytest.raises(UserError):
            read_stages(typed)
