"""The short cut through plain rows never disagrees with the full reading."""

import json
import random

import pytest

from tui_regress.authoring.sample import draw
from tui_regress.files.rows import Row
from tui_regress.logs import reader
from tui_regress.logs.formats import TELLING_KEYS
from tui_regress.logs.mapping import USUAL_NAMES
from tui_regress.logs.plain_rows import PlainRows
from tui_regress.logs.reader import entries_from_row, glance_at
from tui_regress.suite.cases import CASE_COLUMNS

CHAT = [{"role": "user", "content": "hi"}]
VALUES = [
    None, "", " ", " padded ", "re\u0301silier", "\ud800", 0, 12.0, 500, True, "1,234", "n/a", [],
    {}, ["a"], {"type": "equals"}, CHAT, json.dumps(CHAT), f" {CHAT}", "[image]", "data: {}",
    "Error code: 500", '{"error": {"message": "no"}}', "<think>hm</think>", "__REDACTED__",
]  # fmt: skip
KEYS = sorted({
    *TELLING_KEYS, *CASE_COLUMNS, *(name for names in USUAL_NAMES.values() for name in names),
    "status", "error", "logged", "context", "options", "A", "assert", "check", "turns", "model",
    "attachments", "__metadata:system", "time", "api_key", "Q", "observations",
})  # fmt: skip


def test_a_glance_is_what_the_full_reading_gives():
    rng, glanced = random.Random(0), 0
    for _ in range(6000):
        mapping = {"input": rng.choice(["q", "input", "question"])}
        for field in rng.sample([*USUAL_NAMES, "plan"], 3):
            mapping[field] = rng.choice([field, f"my_{field}", "", rng.choice(KEYS)])
        row = {column: "7" for column in mapping.values() if column}
        for key in (rng.choice(KEYS), rng.choice([*row, "time"])):
            row[key] = rng.choice([*VALUES, "text"])
        if glance := PlainRows(mapping).glance(row):
            [entry] = entries_from_row(Row(1, row, tabular=rng.random() < 0.5), mapping)
            assert (glance, None) == (glance_at(entry, mapping), entry.flaw), (row, mapping)
            glanced += 1
    assert glanced > 500


def test_a_glance_at_a_call_is_what_the_full_reading_gives():
    rng, glanced = random.Random(0), 0
    names = [
        *KEYS, "role", "content", "name", "refusal", "tool_calls", "function_call", "usage", "type",
        "finish_reason", "index", "object", "max_tokens", "temperature", "response_format",
    ]  # fmt: skip
    for _ in range(4000):
        system, user = {"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hi"}
        message = {"role": "assistant", "content": "Hello", "refusal": None}
        choice = {"message": message, "finish_reason": "stop"}
        said = {"role": rng.choice(["assistant", "user", "system"]), "content": "Yes?"}
        turns = [system, user, said, user.copy()][rng.randrange(3) : rng.choice([2, 3, 4, 4])]
        request = {"model": "m", "messages": turns}
        response = {"choices": [choice], "usage": {"prompt_tokens": 5, "completion_tokens": 1}}
        row = {"request": request, "response": response, "kind": "a"}
        spoilt = rng.choice([system, user, said, message, choice, request, response, row])
        spoilt[rng.choice(rng.choice([list(spoilt), names]))] = rng.choice(VALUES)
        mapping = {rng.choice(["class", "class", *USUAL_NAMES]): rng.choice(["kind", "kind", ""])}
        if glance := PlainRows(mapping).glance(row):
            [entry] = entries_from_row(Row(1, row, tabular=False), mapping)
            assert (glance, None) == (glance_at(entry, mapping), entry.flaw), (row, mapping)
            glanced += 1
    assert glanced > 500


@pytest.mark.parametrize("as_list", [False, True])
def test_the_draw_is_the_same_with_the_short_cut(tmp_path, monkeypatch, as_list):
    logs = [tmp_path / "monday.json", tmp_path / "tuesday.json"]
    for day, log in enumerate(logs):
        rows = [{"q": f"{day} {n % 40}", "kind": "ab"[n % 2], "said": "x" * n} for n in range(60)]
        log.write_text(json.dumps(rows) if as_list else "\n".join(map(json.dumps, rows)))
    mapping = {"input": "q", "class": "kind", "output": "said"}
    in_full = draw(logs, mapping, 30)
    monkeypatch.setattr(reader, "_LINES_WATCHED_FOR_COLUMNS", 0)
    assert draw(logs, mapping, 30) == in_full
    assert {entry.case.input[0] for entry in in_full.entries} == {"0", "1"}
    assert len(draw(logs * 2, mapping, 30).entries) == 30
