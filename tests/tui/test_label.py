import os
import re
import signal
import subprocess
import sys

import pytest

from tests.judge.support import (
    PAIRS,
    RUBRIC,
    fair,
    label,
    label_queue,
    mixed,
    opinion,
    review,
    write_suite,
)
from tests.support.driver import driving
from tui_regress.judge.labels import read_labels
from tui_regress.tui.screens.label import LabelScreen

pytestmark = pytest.mark.slow

SIZES = [(80, 24), (160, 48)]


def hotel(n):
    passages = ["The pool is open from 7am to 9pm, and towels are free.", "The gym is upstairs."]
    return {"input": f"When does pool {n} open?", "expected": "At 7am.", "retrieved": passages}


@pytest.fixture
def judged(tmp_path, model_server, cli):
    """Run a judged suite, and give the path of its labels."""

    def make(answers, checks=RUBRIC, cases=hotel):
        model_server.respond = fair
        cli("run", write_suite(tmp_path, answers, checks, cases=cases), "old", "new")
        return tmp_path / "labels.jsonl"

    return make


def labelling(size=(80, 24)):
    return driving(lambda app: app.push_screen(LabelScreen(review(), label_queue())), size)


@pytest.fixture
def answers(judged):
    return judged(mixed(20))


@pytest.fixture
def pairs(judged):
    return judged([("At 7am [1]. " * 9, f"It opens at {n}pm [2].") for n in range(5)], PAIRS)


async def test_thirty_labels_take_one_key_each_and_are_on_disk_at_once(answers):
    given = {}
    async with labelling() as d:
        for done in range(1, 31):
            item = d.app.screen.queue.item
            assert item.answers[0] in d.text
            assert not re.search("old|new|baseline|candidate|referee|as I see it", d.text)
            given[item.key] = opinion(item.answers)
            await d.press("1" if given[item.key] == "pass" else "2")
            assert len(read_labels(answers)) == done
    assert {one.item.key: one.value for one in read_labels(answers)} == given
    async with labelling() as d:
        await d.sees("30 of 40")
        assert d.app.screen.queue.item.key not in given


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.fresh_python
def test_a_killed_terminal_loses_none_of_thirty_keys_typed_at_once(answers):
    import pty

    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "tui_regress", "label", "--by", "ann"]
    size = {"COLUMNS": "80", "LINES": "24"}
    app = subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | size
    )
    os.close(theirs)

    def read_until(text):
        seen = b""
        while text not in seen:
            seen += os.read(ours, 65536)

    try:
        read_until(b"0 of 40")
        os.write(ours, b"12" * 15)
        read_until(b"30 of 40")
    finally:
        app.send_signal(signal.SIGKILL)
        os.close(ours)  # First, since on macOS an exit can wait for its output to be read.
        app.wait()
    assert [one.value for one in read_labels(answers)] == ["pass", "fail"] * 15


async def test_note_undo_and_skip(answers):
    async with labelling() as d:
        first = d.app.screen.queue.item
        await d.press("u")
        await d.sees("Nothing to undo")
        await d.press("3", "e")
        await d.type("q1")
        await d.press("enter")
        await d.sees("Note: q1")
        assert read_labels(answers) == []
        await d.press("1", "u")
        await d.sees("withdrawn: pass", "Note: q1", first.answers[0])
        await d.press("2", "right")
    assert [(one.value, one.note) for one in read_labels(answers)] == [("fail", "q1"), ("skip", "")]


async def test_pairs_take_three_keys_and_the_end_leads_to_the_calibration(pairs):
    async with labelling() as d:
        await d.press("1", "2", "3", "1", "1", "1")
        await d.sees("Nothing is left to label")
        await d.press("C")
        await d.sees("Not measured yet", "more labelled pairs")
        await d.press("l", "u")
        await d.sees("withdrawn: A is better", "Answer B")
    assert [one.value for one in read_labels(pairs)] == ["a", "b", "tie", "a"]


@pytest.fixture
def hostile(judged):
    text = "[/oops] [bold]x \x1b[2J \x00 " + "line\n" * 40 + "the end " + "y" * 120_000
    rubric = RUBRIC.replace("It is sound.", "[/b] " + "very " * 80 + "sound")
    return judged([(text, text)], rubric, lambda n: {"input": "[red]q", "class": "[/c]"})


async def test_hostile_and_long_text_is_shown_literally_and_scrolls(hostile):
    async with labelling() as d:
        await d.sees("[/oops] [bold]x ␛[2J ␀", "[red]q", "[/c]", "the whole rubric follows")
        await d.until(lambda: d.app.screen.answers.has_focus)
        await d.press("space", "space")
        await d.sees("the end")
        await d.press("G")
        await d.sees("clipped here")


@pytest.fixture
def instructed(judged):
    return judged(mixed(1), '[prompt]\nsystem = "Be brief."\n' + RUBRIC)


async def test_the_instructions_are_folded_until_asked_for(instructed):
    async with labelling() as d:
        await d.sees("z shows the model's instructions")
        assert "Be brief." not in d.text
        await d.press("z", "1")
        await d.sees("1 of 2", "Be brief.")


async def test_a_label_that_cannot_be_saved_says_so_and_stays(answers):
    async with labelling() as d:
        item = d.app.screen.queue.item
        answers.mkdir()
        await d.press("1")
        await d.sees("cannot write the file")
        await d.press("enter")
        assert d.app.screen.queue.item == item


@pytest.mark.parametrize("size", SIZES, ids=str)
async def test_the_look_of_an_answer(answers, size, snapshot):
    label(5)
    async with labelling(size) as d:
        await d.sees("Reference")
        assert await d.still() == snapshot


@pytest.mark.parametrize("size", SIZES, ids=str)
async def test_the_look_of_a_pair(pairs, size, snapshot):
    async with labelling(size) as d:
        await d.sees("Answer B")
        assert await d.still() == snapshot


async def test_the_input_above_a_pair_keeps_its_height(pairs):
    async with labelling((80, 24)) as d:
        await d.sees("Answer B", "When does pool")
        await d.still()
        context = d.app.screen.context
        for _ in range(20):
            await d.pilot.pause(0.01)
            assert context.size.height == len(context.lines)
        await d.resize(80, 16)
        await d.until(lambda: context.size.height < len(context.lines))
        await d.sees("It opens at")
