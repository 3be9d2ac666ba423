import json
import subprocess
from collections import Counter

import pytest

from tests.judge.support import PAIRS, edit, label, label_queue, mixed, opinion, write_suite
from tests.support.json_lines import write_lines
from tui_regress.errors import UserError
from tui_regress.judge.items import Item
from tui_regress.judge.labels import Label, consensus, read_labels, save_label

pytestmark = pytest.mark.slow


@pytest.fixture
def ready(tmp_path, judge, run):
    write_suite(tmp_path, mixed(30))
    run()
    return tmp_path / "labels.jsonl"


def test_cases_are_drawn_across_classes_with_both_sides_in_no_set_order(ready):
    items = label()
    assert len(items) == 60
    firsts, seconds = items[::2], items[1::2]
    assert [(i.case_id, i.split) for i in firsts] == [(i.case_id, i.split) for i in seconds]
    assert [item.case_id for item in firsts] != [f"c{n}" for n in range(30)]
    for taken in range(3, 31, 3):
        assert Counter(item.class_name for item in firsts[:taken])["sums"] == taken // 3
    assert 8 <= sum(item.answers[0].endswith("now") for item in firsts) <= 22


def test_the_split_and_the_key_never_change():
    splits = [Item("x", f"question {n}", ("a",)).split for n in range(1000)]
    assert splits.count("dev") == 228
    assert Item("x", "q", ("a",), reference="r", passages=(("1", "p"),)).key == "2e4532809229e234"


def test_labels_outlive_the_run_and_follow_the_content(ready, tmp_path, run):
    label()
    edit(tmp_path / "new.jsonl", '"c7", "output": "good now"', '"c7", "output": "changed"')
    edit(tmp_path / "suite.toml", "It is sound.", "It is quite sound.")
    edit(tmp_path / "suite.toml", "[judge]", '[prompt]\nuser = "Be brief. {{input}}"\n[judge]')
    run()
    assert [item.answers for item in label()] == [("changed",)]


def test_undo_skip_and_note(ready):
    own = label_queue()
    first = own.item
    own.note = "made up"
    own.give("pass")
    assert own.undo().value == "pass"
    assert (own.item, own.note, read_labels(ready)) == (first, "made up", [])
    assert own.undo() is None
    own.give("fail")
    skipped = own.item
    own.give("skip")
    assert [(x.value, x.note) for x in read_labels(ready)] == [("fail", "made up"), ("skip", "")]
    assert own.progress().done == 1
    rest = label()
    assert (len(rest), rest[-1]) == (59, skipped)


def test_a_second_person_overlaps_the_first_and_sets_the_ceiling(ready, cli):
    ann = label(30)
    contrary = iter([True] * 2 + [False] * 100)
    flipped = {"pass": "fail", "fail": "pass"}
    bob = label(25, "bob", think=lambda a: flipped[opinion(a)] if next(contrary) else opinion(a))
    assert bob[:20] == ann[:20]
    assert not set(bob[20:]) & set(ann)
    result = cli("calibrate", "--json").json
    assert (result["people"]["n"], result["people"]["agreement"]) == (20, 0.9)
    assert result["agreement"] == 1


def test_the_majority_decides_and_the_first_person_breaks_a_tie():
    item = Item("x", "q", ("a",))
    given = [
        Label(item, value, by) for by, value in zip("abc", ["fail", "pass", "pass"], strict=True)
    ]
    assert consensus(given[:2])[item.key].value == "fail"
    assert consensus(given)[item.key].value == "pass"


def test_progress_counts_down_to_a_measured_judge(ready):
    own = label_queue()
    outlooks = []
    while own.item:
        outlooks.append(own.progress().outlook)
        own.give(opinion(own.item.answers))
    assert outlooks[0] == "about 27 more to measure the judge"
    assert own.progress().outlook == "enough to tell whether to trust the judge"


def test_pairs_are_shuffled_and_equal_answers_are_not_offered(tmp_path, judge, run):
    write_suite(tmp_path, [*mixed(30), ("same", "same")], PAIRS)
    run()
    items = label()
    assert len(items) == 30
    assert 8 <= sum(item.answers[0].endswith("now") for item in items) <= 22


def test_two_branches_of_labels_merge_in_git(tmp_path):
    def git(*args):
        who = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *who, *args], cwd=tmp_path, check=True, capture_output=True)

    def commit(by, value, at):
        save_label(tmp_path / "labels.jsonl", Label(Item("x", "q", ("a",)), value, by, at))
        git("add", ".")
        git("commit", "-m", by)

    git("init", "-b", "main")
    commit("ann", "pass", "1")
    git("switch", "-c", "other")
    commit("bob", "pass", "2")
    commit("ann", "pass", "3")
    git("switch", "main")
    commit("ann", "fail", "4")
    git("merge", "other")
    merged = read_labels(tmp_path / "labels.jsonl")
    assert [(one.by, one.value) for one in merged] == [("bob", "pass"), ("ann", "fail")]


def test_any_text_survives_the_file_even_after_a_missing_line_end(tmp_path):
    path = tmp_path / "labels.jsonl"
    path.write_text('{"input": "q", "output": "", "label": "fail"}')
    text = "naïve 東京\u2028\x00\r\n=2+3 "
    saved = Label(
        Item("x", text, (text, ""), text, text, (("1", text),), text, "7"), "tie", "b", "1"
    )
    save_label(path, saved)
    assert read_labels(path)[1] == saved


def test_a_newer_file_is_refused_and_left_alone(ready, cli):
    row = {"format": 2, "input": "q", "output": "a", "label": "pass"}
    before = write_lines(ready, [row]).read_bytes()
    with pytest.raises(UserError, match="line 1: this line has format 2; upgrade"):
        label_queue()
    assert cli("calibrate").code == 2
    assert "format 2" in cli("report", "latest", "--format", "json").out
    assert ready.read_bytes() == before


def test_the_file_names_no_model_and_no_verdict(ready):
    label(1)
    row = json.loads(ready.read_text())
    expected = {"format", "id", "check", "label", "by", "at", "class", "rubric", "input", "output"}
    assert set(row) == expected


def test_the_command_explains_what_it_cannot_label(ready, cli):
    assert "did you mean 'c1" in cli("label", "--case", "c1x").err
    assert "no lost case" in cli("label", "--lost").err
    assert "needs a terminal" in cli("label").err
    cli("run", "invoice-extraction", "baseline", "candidate")
    for command in ("label", "calibrate"):
        result = cli(command)
        assert (result.code, "has been judged" in result.err) == (2, True)
