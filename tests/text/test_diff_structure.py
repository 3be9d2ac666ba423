import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tui_regress.records import Step
from tui_regress.text.diff import diff_texts
from tui_regress.text.diff_json import diff_answers
from tui_regress.text.diff_steps import diff_steps, first_parting

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(2, 5) | st.sampled_from(["", "a", 'b"\n', "東"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=10,
)


@pytest.mark.parametrize(
    ("left", "right", "paths"),
    [
        ('{"a": 1, "b": 2}', '{\n"b":2,"a":1.0}', []),
        ('{"a": 1}', '{"a": true}', ["a"]),
        ('{"a": 1}', '{"a": "1"}', ["a"]),
        ('{"a": null}', '{"b": null}', ["a", "b"]),
        ('{"a": 0.1}', '{"a": 0.10000000000000000001}', ["a"]),
        ('{"items": [{"n": 1}, {"n": 2}]}', '{"items": [{"n": 1}, {"n": 3}]}', ["items[1].n"]),
        ("[1, 2, 3]", "[0, 1, 2, 3]", ["$[0]"]),
        ('{"a.b": 1}', '{"a.b": 2}', ['$["a.b"]']),
    ],
)
def test_changed_paths(left, right, paths):
    diff = diff_answers(left, right)
    assert diff.paths == paths
    assert diff.same == (not paths)
    assert all(path in diff.notes[0] for path in paths)


@pytest.mark.parametrize(
    "right",
    [
        '```json\n{"qty": 2}\n```',
        '{"qty": 2',
        '{"qty": 1, "qty": 2}',
        '{"qty": NaN}',
        '{"qty": 1e99999999999999999999999}',
        "[" * 100 + "]" * 100,
        "[" * 15_000 + "]" * 15_000,
    ],
    ids=["fenced", "cut off", "repeated key", "NaN", "huge number", "deep", "very deep"],
)
def test_what_a_structure_would_hide_is_shown_as_raw_text(right):
    assert diff_answers('{"qty": 2}', right) == diff_texts('{"qty": 2}', right)


def test_escapes_in_keys_and_values_stay_inert():
    diff = diff_answers('{"a": 1}', r'{"\u001b\u202e": "\ud83d\u009b"}')
    text = "".join([*diff.notes, *(pair.right.text for pair in diff.pairs if pair.right)])
    assert text.isprintable()
    assert "<D83D>" in text


@given(VALUES, VALUES, VALUES)
def test_each_side_of_a_structural_diff_is_that_sides_json(shared, old, new):
    left, right = {"kept": shared, "it": old}, {"it": new, "kept": shared}
    diff = diff_answers(json.dumps(left), json.dumps(right, indent=1))
    for value, side in ((left, 0), (right, 1)):
        assert json.loads("".join(pair[side].text for pair in diff.pairs if pair[side])) == value
    assert diff.same == (old == new)
    assert all(path.startswith("it") for path in diff.paths)


def lookup(arguments, remark="Checking.", call_id="1"):
    return [
        Step("request"),
        Step("text", remark),
        Step("tool_call", name="find_order", call_id=call_id, arguments=arguments),
        Step("tool_result", '{"state": "sent"}', name="find_order", call_id=call_id),
        Step("request"),
        Step("text", "It was sent."),
    ]


def test_thinking_remarks_call_ids_and_key_order_do_not_part_two_samples():
    other = [Step("thinking", "Hm."), *lookup({"b": 2, "a": 1}, "One moment.", call_id="2")]
    assert first_parting(lookup({"a": 1, "b": 2}), other) is None


def test_samples_part_at_a_changed_argument_and_the_diff_opens_there():
    left, right = lookup({"id": 7}), [Step("thinking", "Hm."), *lookup({"id": "7"}, "One moment.")]
    assert first_parting(left, right) == (2, 3)
    diff = diff_steps(left, right)
    assert diff.pairs[diff.opens_at].left.text == "▸ 2. tool call find_order"
    assert diff.paths == ["id"]
    assert diff.notes == ["Step 2: Compared as JSON. Differs at id."]


def test_samples_part_where_one_skips_the_tool_or_stops():
    steps = lookup({"id": 7})
    assert first_parting(steps, [Step("text", "No idea.")]) == (2, 0)
    assert first_parting(steps, steps[:3]) == (3, None)
    assert first_parting([], steps) == (None, 2)


def test_a_huge_step_is_clipped_and_named():
    diff = diff_steps([Step("text", "a")], [Step("text", "b " * 100_000)])
    assert diff.clipped
    assert diff.notes[0].startswith("Step 1: Clipped")
