"""Suites whose answers say how good they are, and judges and people who can read that."""

import json
import re

from tests.support.json_lines import write_lines
from tui_regress.judge.calibration.labelling import LabelQueue
from tui_regress.review.review import open_review
from tui_regress.store.listing import find_run

RUBRIC = '[[checks]]\nname = "sound"\ntype = "llm-rubric"\nvalue = "It is sound."\n'
PAIRS = '[[checks]]\nname = "better"\ntype = "pairwise"\n'


def write_suite(folder, answers, checks=RUBRIC, judge="", cases=None):
    """`answers` holds a (baseline, candidate) pair a case; a dict is a whole recorded row."""
    folder.mkdir(exist_ok=True)
    rows = [
        {"id": f"c{n}", "class": "sums" if n % 3 == 0 else "prose", "input": f"question {n}"}
        | (cases(n) if cases else {})
        for n in range(len(answers))
    ]
    write_lines(folder / "cases.jsonl", rows)
    for side, name in enumerate(("old", "new")):
        recorded = [
            {"id": f"c{n}"}
            | (pair[side] if isinstance(pair[side], dict) else {"output": pair[side]})
            for n, pair in enumerate(answers)
        ]
        write_lines(folder / f"{name}.jsonl", recorded)
    (folder / "suite.toml").write_text(
        'name = "judged"\ncases = "cases.jsonl"\n'
        '[models.old]\nid = "recorded:old.jsonl"\n[models.new]\nid = "recorded:new.jsonl"\n'
        '[models.referee]\nid = "openai:referee"\nprice = { input = 1.0, output = 1.0 }\n'
        f'{checks}[judge]\nmodel = "referee"\n{judge}',
        encoding="utf-8",
    )
    return folder


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def mixed(cases):
    """Two cases in five are bad on both sides."""
    words = ["bad" if n % 5 < 2 else "good" for n in range(cases)]
    return [(f"{word} then", f"{word} now") for word in words]


def shown(call):
    """The answer or answers that a judge's request holds."""
    return [text for _, text in re.findall(r"<(answer[\w-]*)>\n(.*?)\n</\1>", call.prompt, re.S)]


def said(passed, reason="as I see it"):
    return json.dumps({"reason": reason, "pass": passed})


def fair(call):
    """Fails what says `bad`, and so is fooled by what says `subtle`."""
    answers = shown(call)
    if len(answers) == 1:
        return said("bad" not in answers[0])
    return json.dumps({"reason": "as I see it", "winner": opinion(answers, ["bad"]).upper()})


def opinion(answers, flaws=("bad", "subtle")):
    good = [not any(flaw in answer for flaw in flaws) for answer in answers]
    if len(good) == 1:
        return "pass" if good[0] else "fail"
    return "tie" if good[0] == good[1] else "a" if good[0] else "b"


def review():
    return open_review(find_run("latest"))


def label_queue(by="ann", picked=()):
    return LabelQueue(review().run, 1, by, picked)


def label(most=10_000, by="ann", picked=(), think=opinion):
    """Label the latest run as a careful person would, and return the items."""
    own, items = label_queue(by, picked), []
    while own.item and len(items) < most:
        items.append(own.item)
        own.give(think(own.item.answers))
    own.finish()
    return items
