import json

import pytest

from tui_regress.checks.grade import fits_live_traffic
from tui_regress.checks.registry import parse_check
from tui_regress.errors import UserError
from tui_regress.records import Case
from tui_regress.suite.load import load_suite

CHECK = '[[checks]]\ntype = "length"\nmin = 1\n'
PREFILLED = [{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}]


def load(folder, row, settings=CHECK):
    (folder / "cases.jsonl").write_text(json.dumps({"id": "a"} | row) + "\n")
    (folder / "suite.toml").write_text(f'cases = "cases.jsonl"\n{settings}')
    return load_suite(folder).cases[0]


@pytest.mark.parametrize(
    ("row", "prompt"),
    [
        ({"input": "q", "turns": 3}, ""),
        ({"input": "q", "turns": ["a", "b"]}, ""),
        ({"messages": [{"role": "user", "content": "q"}], "turns": ["a"]}, ""),
        ({"messages": PREFILLED, "turns": 2}, ""),
        ({"messages": PREFILLED, "turns": [1, 2]}, ""),
        ({"messages": PREFILLED, "turns": PREFILLED}, ""),
        ({"turns": ["a", "b"]}, 'user = "Summarise {{turns}}"'),
        ({"turns": [{"speaker": "A"}], "question": "q"}, 'user = "{{question}}"'),
        ({"input": "", "turns": ["a"]}, 'user = "{{input}} {{turns.0}}"'),
    ],
)
def test_turns_that_were_an_ordinary_field_still_are(tmp_path, row, prompt):
    case = load(tmp_path, row, f"[prompt]\n{prompt}\n{CHECK}")
    assert (case.turns, case.as_row()) == ([], {"id": "a", "class": "all"} | row)
    assert Case.from_row(case.as_row()) == case


def test_a_conversation_survives_storing_and_a_spreadsheet(tmp_path):
    case = load(tmp_path, {"turns": ["a", {"input": "b", "should_ask": "yes"}]})
    assert [turn.input for turn in case.turns] == ["a", "b"]
    assert (
        Case.from_row(json.loads(json.dumps(case.as_row())))
        == case
        == load(tmp_path, case.as_row())
    )
    cell = '"[""a"", {""input"": ""b"", ""should_ask"": true}]"'
    (tmp_path / "cases.csv").write_text(f"id,Input,Turns\na,,{cell}\nb,single,\n")
    (tmp_path / "suite.toml").write_text(f'cases = "cases.csv"\n{CHECK}')
    first, second = load_suite(tmp_path).cases
    assert (first, second.turns) == (case, [])


@pytest.mark.parametrize(
    ("row", "settings", "cause"),
    [
        ({"turns": "hello"}, CHECK, "turns must be a list"),
        ({"turns": []}, CHECK, "turns must be a list"),
        ({"turns": ["a"] * 101}, CHECK, "at most 100 turns"),
        ({"turns": ["a", " "]}, CHECK, "turn 2: its input is empty"),
        ({"turns": [{"input": "a", "expect": "b"}]}, CHECK, "did you mean 'expected'"),
        ({"turns": [{"role": "user", "content": "a"}]}, CHECK, "belong in 'messages'"),
        ({"turns": [{"input": "a", "expected": "b"}, "c"]}, CHECK, "turn 1 has an expected value"),
        ({"turns": [{"input": "a", "checks": [{"type": "equals"}]}]}, "", "turn 1: equals needs"),
        ({"turns": [{"input": "a", "checks": [{"type": "eqals"}]}]}, "", "did you mean 'equals'"),
        ({"turns": ["a"], "checks": [{"type": "is-json", "turn": 2}]}, "", "does not have"),
        ({"turns": ["a"]}, f"{CHECK}{CHECK}turn = 2", "would never run"),
        ({"turns": ["a"]}, f"{CHECK}turn = 0", "a number from 1"),
    ],
)
def test_faults_are_found_before_anything_is_sent(tmp_path, row, settings, cause):
    with pytest.raises(UserError) as raised:
        load(tmp_path, row, settings)
    assert cause in str(raised.value)


def test_a_check_for_a_later_turn_is_not_applied_to_live_traffic():
    checks = (parse_check({"type": "is-json", "turn": turn}) for turn in ("each", 1, 2))
    assert list(map(fits_live_traffic, checks)) == [True, True, False]
