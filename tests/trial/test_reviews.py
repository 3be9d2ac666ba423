"""Reviews: blind, kept, merged, and in a sheet."""

import csv
import json
import os
import shutil
from pathlib import Path

import openpyxl
import pytest

from tests.support.json_lines import write_lines
from tests.support.trials import choice, replayed, review
from tui_regress.run.trial.desk import Given, ReviewDesk
from tui_regress.store.listing import find_run

pytestmark = pytest.mark.slow

DIFFERENT = [("yes", "no")] * 12


def figures(cli, run="latest"):
    return cli("report", run, "--format", "json").json


def desk_of(by="Ana"):
    return ReviewDesk(find_run("latest"), by)


def exported(cli, *options):
    assert cli("review", "latest", "--export", "sheet.csv", *options).code == 0
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def filled(rows, right="yes"):
    return [row | {"right": choice((row["a"], row["b"]), right)} for row in rows]


def save(rows, encoding="utf-8", **dialect):
    with Path("sheet.csv").open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def test_the_sides_are_in_a_random_order_that_is_the_same_whichever_model_is_the_baseline(cli):
    cli("trial", *replayed([("yes", "no")] * 40, intent=lambda n: "yes"))
    rows = exported(cli)
    assert list(rows[0]) == ["id", "input", "a", "b", "right", "note"]
    assert 10 <= sum(row["a"] == "yes" for row in rows) <= 30
    with desk_of() as desk:
        assert "yes" not in json.dumps(desk.item.case.as_row())
    review(lambda n: "yes", most=20)
    cli("trial", *replayed([("no", "yes")] * 40))
    assert exported(cli) == rows[20:]
    assert figures(cli)["overall"]["gained"] == 20


def test_a_repeated_request_is_reviewed_once_and_counts_each_time(cli):
    replayed([("yes", "no")] * 30)
    write_lines(
        "log.jsonl",
        [{"id": f"c{n}", "input": f"question {n % 2}", "output": "yes"} for n in range(30)],
    )
    cli("trial", "log.jsonl", "recorded:new.jsonl")
    assert review(lambda n: "yes") == 2
    found = figures(cli)
    assert [found["trial"][key] for key in ("differing", "reviewed", "lost")] == [30, 2, 30]
    assert any("only 2 different requests" in notice for notice in found["notices"])


def test_reviews_beyond_the_first_that_waits_do_not_count_yet(cli):
    cli("trial", *replayed(DIFFERENT))
    rows = filled(exported(cli))
    save(rows[1:])
    found = cli("review", "latest", "--import", "sheet.csv", "--by", "Ana", "--json").json
    assert (found["verdict"], found["trial"]["cases"], found["lost"]) == ("inconclusive", 0, [])
    save(rows[:1])
    assert "NO-GO" in cli("review", "latest", "--import", "sheet.csv", "--by", "Ana").out


def test_undo_skip_note_and_the_right_label_survive_a_desk_that_is_never_closed(cli):
    cli("trial", *replayed(DIFFERENT))
    desk = desk_of()
    first = desk.item
    desk.give("a")
    assert desk.undo()
    assert (desk.item, desk.standing().reviewed, desk.undo()) == (first, 0, False)
    desk.give("skip", note="ask Ben")
    desk.give("neither", label="maybe")
    assert desk.labels()[-1] == "maybe"
    desk.run.close()
    found = figures(cli)
    assert [found["trial"][key] for key in ("cases", "skipped", "reviewed")] == [2, 1, 1]
    assert {part["name"] for part in found["classes"]} == {"yes", "maybe"}
    assert "Ana skipped it: ask Ben" in cli("report", "latest", "--format", "csv").out
    assert [row["id"] for row in exported(cli, "--skipped")] == [first.key]
    with desk_of() as again:
        assert (again.deal_skipped(), again.item) == (1, first)
        again.give("both")
        assert (again.standing().skipped, again.item == first) == (0, False)


def test_reviewers_who_are_split_decide_nothing_until_a_third_does(cli):
    cli("trial", *replayed(DIFFERENT))
    rows = exported(cli)

    def say(by, right):
        save(filled(rows, right))
        return cli("review", "latest", "--import", "sheet.csv", "--by", by, "--json").json

    assert say("Ana", "yes")["verdict"] == "no-go"
    split = say("Ben", "no")
    assert (split["verdict"], split["trial"]["disputed"]) == ("inconclusive", 12)
    assert say("ben", "no")["trial"]["disputed"] == 12
    assert say("Cy", "no")["overall"]["gained"] == 12


def test_an_old_sheet_does_not_override_the_same_persons_newer_review(cli):
    cli("trial", *replayed(DIFFERENT))
    rows = filled(exported(cli))

    def imported():
        result = cli("review", "latest", "--import", "sheet.csv", "--by", "ana", "--json")
        return result.err, result.json["overall"]["lost"]

    def think_again(row):
        with desk_of() as desk:
            desk.record_all([Given(row["id"], "both")])

    save(rows[:1])
    think_again(rows[0])  # The sheet is older, though it was never imported.
    assert "Left out 1 row that ana has reviewed differently since" in imported()[0]
    save(rows[1:2])
    assert imported()[1] == 1
    think_again(rows[1])
    save(rows[1:])  # The file is newer, and its first row is not.
    assert imported()[1] == 10
    save([rows[1] | {"note": "right the first time"}])
    os.utime("sheet.csv", (2**33, 2**33))  # A clock that is ahead.
    assert imported()[1] == 11
    think_again(rows[1])
    assert imported()[1] == 10


def test_the_journal_is_beside_the_suite_and_outlives_a_merge_that_shuffles_and_breaks_it(cli):
    Path("suite.toml").write_text("")
    cli("trial", *replayed(DIFFERENT), "--suite", ".")
    with desk_of() as desk:
        desk.give("both")
        desk.undo()
    review(lambda n: "yes")
    lines = Path("reviews.jsonl").read_text().splitlines()
    assert {json.loads(line)["format"] for line in lines} == {1}
    find_run("latest").unlink()
    Path("reviews.jsonl").write_text("\n".join([*lines[::-1], "=======", ""]))
    found = cli(
        "trial", "log.jsonl", "recorded:new.jsonl", "--suite", ".", "--seed", 5, "--json"
    ).json
    assert (found["verdict"], found["overall"]["lost"]) == ("no-go", 12)
    assert any("reviews.jsonl, line 15" in notice for notice in found["notices"])


def test_a_run_file_travels_with_its_reviews(cli, home):
    cli("trial", *replayed(DIFFERENT))
    review(lambda n: "yes")
    shutil.copy(find_run("latest"), "alone.sqlite")
    (home / "reviews.jsonl").unlink()
    Path("log.jsonl").unlink()
    assert figures(cli, "alone.sqlite")["verdict"] == "no-go"


def test_a_review_does_not_apply_to_another_prompt_or_another_answer(cli):
    cli("trial", *replayed(DIFFERENT))
    review(lambda n: "yes")
    assert cli("trial", *replayed([("yes", "maybe")] * 12), "--json").json["trial"]["waiting"] == 12
    other = replayed(DIFFERENT, system=lambda n: "Say the opposite.")
    assert cli("trial", *other, "--json").json["trial"]["waiting"] == 12
    assert exported(cli)[0]["input"].startswith("question")


def test_a_sheet_runs_no_formula_and_is_read_back_however_it_was_saved(cli):
    cli("trial", *replayed([("=1+1", "-café; x")] * 4))
    rows = exported(cli)
    assert {rows[0]["a"], rows[0]["b"]} == {"'=1+1", "'-café; x"}
    rows = filled(rows, "'=1+1")
    rows[0]["right"], rows[1]["right"] = f" {rows[0]['right'].upper()} ", ""
    save(
        [{name.title(): cell for name, cell in row.items()} for row in rows[::-1]],
        "cp1252",
        delimiter=";",
    )
    assert "not imported yet" in cli("review", "latest", "--export", "sheet.csv").err
    result = cli("review", "latest", "--import", "sheet.csv", "--by", "Ana")
    assert "Recorded 3 reviews; 1 row has nothing in `right`" in result.err
    cli("review", "latest", "--export", "sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    assert {book.active[cell].data_type for cell in ("C2", "D2")} == {"s"}
    book.active["E2"] = "A" if book.active["C2"].value == "=1+1" else "B"
    book.save("sheet.xlsx")
    found = cli("review", "latest", "--import", "sheet.xlsx", "--by", "Ana", "--json").json
    assert found["overall"]["lost"] == 4


def test_what_a_spreadsheet_respells_is_not_taken_for_an_edit(cli):
    long = "word " * 7000
    respelt = {"007": "7", "March 5": "5-Mar", "true": "WAHR", "日本": "??", "Łódź it": "?ód? it"}
    cli(
        "trial",
        *replayed([("yes", text) for text in [*respelt, long, "bell\a\r\nnext", '["é", 1e-7]']]),
    )
    rows = filled(exported(cli))
    save([{name: respelt.get(cell, cell) for name, cell in row.items()} for row in rows])
    assert "Recorded 8" in cli("review", "latest", "--import", "sheet.csv", "--by", "Ana").err


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda row: {"right": "yes"}, "line 3: right is 'yes'; write a, b, both or neither"),
        (lambda row: {"id": "diff-0"}, "from another trial"),
        (lambda row: {"a": row["b"], "b": row["a"]}, "changed places"),
        (lambda row: {"a": row["b"].title(), "b": row["a"]}, "changed places"),
        (lambda row: {"a": "yes, mended"}, "is not the one that was exported"),
        (lambda row: {"input": "question 77"}, "is not the one that was exported"),
    ],
)
def test_a_sheet_with_a_fault_records_nothing(cli, spoil, said):
    cli("trial", *replayed(DIFFERENT))
    rows = filled(exported(cli))
    save([rows[0], rows[1] | spoil(rows[1])])
    result = cli("review", "latest", "--import", "sheet.csv", "--by", "Ana")
    assert (result.code, said in result.err) == (2, True), result.err
    assert figures(cli)["trial"]["reviewed"] == 0
    assert "--by NAME" in cli("review", "latest", "--import", "sheet.csv").err


def test_the_desk_calls_further_once_half_are_used_up_and_not_past_a_verdict(cli):
    cli("trial", *replayed([("yes", "no")] * 60), "--ahead", 8)
    started = []
    with desk_of() as desk:
        assert not desk.top_up(started.append)
        for _ in range(4):
            desk.give(choice(desk.item.answers, "yes"))
        assert desk.top_up(started.append)
        assert not desk.top_up(started.append)
        cli("resume", started[0])
        assert desk.refresh()
        items = map(desk.disagreement, desk.record.waiting())
        desk.record_all([Given(item.key, choice(item.answers, "yes")) for item in items])
        assert desk.standing().verdict == "no-go"
        assert not desk.top_up(started.append)
