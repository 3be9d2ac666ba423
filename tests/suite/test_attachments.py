import base64
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.media import pdf, png
from tests.support.model_server import Fail
from tui_regress.errors import UserError
from tui_regress.files import limits
from tui_regress.judge.calibration.judged_run import JudgedRun
from tui_regress.judge.labels import Label, read_labels, save_label
from tui_regress.providers.input_size import most_input_tokens
from tui_regress.store.listing import find_run
from tui_regress.store.runfile import RunFile
from tui_regress.suite.attachments import unsent_attachments
from tui_regress.suite.load import load_suite

RED, BLUE, SCAN = png(), png((0, 0, 255)), pdf(2)
EQUALS = '[params]\nmax_tokens = 10\n[[checks]]\ntype = "equals"\n'
JUDGED = '[[checks]]\ntype = "llm-rubric"\nvalue = "Right."\n[judge]\nmodel = "openai:judge"\n'


def b64(content):
    return base64.b64encode(content).decode()


def asking(attachments, case_id="a", **fields):
    return {
        "id": case_id,
        "input": "Colour?",
        "expected": "red",
        "attachments": attachments,
    } | fields


def inline(content):
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{b64(content)}"}}
    return [{"role": "user", "content": [image, {"type": "text", "text": "Colour?"}]}]


@pytest.fixture(autouse=True)
def files(in_an_empty_folder):
    for name, content in {"red.png": RED, "blue.png": BLUE, "scan.pdf": SCAN}.items():
        Path(name).write_bytes(content)


def test_each_api_gets_them_in_its_own_form(cli, suite, model_server):
    path = suite([asking(["red.png", "scan.pdf"])], EQUALS)
    cli("run", path, "openai:a", "openai-responses:b", "anthropic:c")
    sent = {
        call.api: (call.body.get("messages") or call.body["input"])[-1]["content"]
        for call in model_server.calls
        if call.api
    }
    image = f"data:image/png;base64,{b64(RED)}"
    file = {"filename": "scan.pdf", "file_data": f"data:application/pdf;base64,{b64(SCAN)}"}
    source = {"type": "base64", "media_type": "application/pdf", "data": b64(SCAN)}
    assert sent == {
        "chat": [
            {"type": "image_url", "image_url": {"url": image}},
            {"type": "file", "file": file},
            {"type": "text", "text": "Colour?"},
        ],
        "responses": [
            {"type": "input_image", "image_url": image, "detail": "auto"},
            {"type": "input_file"} | file,
            {"type": "input_text", "text": "Colour?"},
        ],
        "messages": [
            {"type": "image", "source": source | {"media_type": "image/png", "data": b64(RED)}},
            {"type": "document", "source": source, "title": "scan.pdf"},
            {"type": "text", "text": "Colour?"},
        ],
    }


def test_an_app_gets_the_paths_as_written_and_the_content(cli, suite, write):
    write(
        "seeing_app.py",
        "def sees(attachments, attached_files):\n"
        "    return f\"{attachments} {[one['data'] for one in attached_files]}\"\n"
        "def blind(input):\n    return input\n",
    )
    path = suite([asking(["red.png"], expected=f"['red.png'] ['{b64(RED)}']")], EQUALS)
    done = cli("run", path, "python:seeing_app:sees", "python:seeing_app:blind", "--json")
    assert (done.json["baseline"]["passed"], done.json["candidate"]["passed"]) == (1, 0)
    assert "seeing_app:blind is not given the cases' attachments" in done.out
    assert "seeing_app:sees is not given" not in done.out


def test_a_copied_run_resumes_with_each_file_stored_once(cli, suite, model_server, tmp_path):
    cases = [asking(["red.png"]), asking("red.png; blue.png", "b")]
    cases.append({"id": "c", "messages": inline(RED), "expected": "red"})
    model_server.respond = lambda call: Fail(500) if b64(BLUE) in str(call.body) else "red"
    cli("run", suite(cases, EQUALS), "openai:a", "openai:b", "--retries", 0)
    copy = Path(shutil.copy(find_run("latest"), tmp_path))
    for name in ("red.png", "blue.png", "suite.toml", "cases.jsonl"):
        Path(name).unlink()
    with closing(sqlite3.connect(copy)) as db:
        assert sorted(c for (c,) in db.execute("SELECT content FROM attachments")) == sorted(
            [RED, BLUE]
        )
    assert b64(RED).encode() not in copy.read_bytes()
    with RunFile(copy) as run:
        assert run.case(2).messages == inline(RED)
    model_server.respond = lambda call: "red" if b64(BLUE) in str(call.body) else "blind"
    assert cli("resume", copy, "--errors", "--json").json["candidate"]["passed"] == 3


def test_a_dry_run_describes_them_and_prices_them_as_media(cli, suite, model_server):
    Path("red.png").write_bytes(png(padding=900_000))
    path = suite([asking(["red.png"])], EQUALS)
    sides = "claude-sonnet-5-5", "openai:gpt-6.1-sol"
    text = cli("run", path, *sides, "--dry-run").out
    assert text.count("red.png, image/png, 900 kB") == 3
    assert len(text) < 5000
    worst = cli("run", path, *sides, "--dry-run", "--json").json["worst_case_usd"]
    assert worst == pytest.approx(55_000 * 2.5 / 1e6, abs=0.003)


@pytest.mark.parametrize(
    ("source", "pages"),
    [
        ({"type": "base64", "media_type": "application/pdf", "data": b64(pdf(7))}, 7),
        ({"type": "base64", "media_type": "application/pdf", "data": b64(b"%PDF-1.7 cut")}, 100),
        ({"type": "url", "url": "https://example.com/a.pdf"}, 100),
    ],
)
def test_a_pdf_is_bounded_by_its_pages_however_small_it_is(source, pages):
    body = {"messages": [{"role": "user", "content": [{"type": "document", "source": source}]}]}
    assert 0 < most_input_tokens(body) - pages * 12_000 < 300


def test_the_judge_sees_each_image_in_a_run_and_in_a_calibration(cli, suite, model_server):
    def respond(call):
        if not call.model.startswith("judge"):
            return "red"
        assert "red.png" not in str(call.body)
        return json.dumps({"reason": "Seen.", "pass": b64(RED) in str(call.body)})

    model_server.respond = respond
    cases = [asking(["red.png"]), asking(["blue.png"], "b")]
    cases += [{"id": "c", "messages": inline(RED)}, {"id": "d", "messages": inline(BLUE)}]
    path = suite(cases, JUDGED)
    assert cli("run", path, "openai:a", "openai:b", "--json").json["candidate"]["passed"] == 2
    with RunFile(find_run("latest")) as run:
        judged = JudgedRun(run)
        items = {verdict.key: judged.item(verdict) for verdict in judged.verdicts}
        for item in items.values():
            label = Label(item, "pass" if item.case_id in "ac" else "fail", "ann")
            save_label(judged.path_of("labels"), label)
        assert {one.item.key for one in read_labels(judged.path_of("labels"))} == items.keys()
        labels = judged.path_of("labels")
    assert len(items) == 4

    suite(cases, JUDGED.replace("openai:judge", "openai:judge-2"))
    Path("blue.png").write_bytes(png((0, 255, 0)))
    before = len(model_server.calls)
    done = cli("calibrate", path)
    asked = [str(call.body) for call in model_server.calls[before:] if call.api]
    assert [b64(RED) in body or b64(BLUE) in body for body in asked] == [True] * 4
    assert "Left out" not in done.err  # The case d still holds the blue image.
    assert "not here" in cli("calibrate", labels, "--judge", "openai:judge-3").err


def test_a_replaced_image_breaks_the_lock_and_is_another_question(cli, suite, model_server):
    path = suite([asking(["red.png"])], EQUALS)
    cli("cases", "freeze", path)
    cli("run", path, "openai:a", "openai:b")
    Path("red.png").write_bytes(BLUE)
    checked = cli("cases", "check", path)
    assert "1 file changed (red.png)" in checked.out + checked.err
    assert "now ask something else" in cli("regrade", "latest").err


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (["red.png", "gone.png"], "there is no file gone.png"),
        (["red.png", "cases.jsonl"], "is not a PNG, JPEG, GIF or WebP image, nor a PDF"),
        (["red.png", "https://example.com/a.png"], "is a URL"),
        (["huge.png"], "at most 20 MiB"),
        (["red.png"] * 101, "at most 100 attachments"),
        (["pointer.png"], "Git LFS pointer"),
    ],
)
def test_a_file_that_cannot_be_sent_is_refused_at_its_line(suite, write, written, cause):
    with Path("huge.png").open("wb") as file:
        file.truncate(limits.MAX_ATTACHED_BYTES + 1)
    write("pointer.png", "version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(UserError, match=f"cases.jsonl.*1.*{cause}"):
        load_suite(suite([asking(written)]))


def test_a_file_outside_the_suites_folder_is_refused(write):
    write("inner/cases.jsonl", [asking(["../red.png"])])
    with pytest.raises(UserError, match="lies outside"):
        load_suite(write("inner/suite.toml", f'cases = "cases.jsonl"\n{EQUALS}'))


@pytest.mark.parametrize(
    ("written", "prompt", "warned"),
    [
        (2, "", False),
        ([{"name": "red.png"}], "", False),
        (["invoice.pdf"], "", True),
        (["red.png"], '[prompt]\nuser = "{{input}} {{attachments}}"\n', True),
    ],
)
def test_an_ordinary_field_of_that_name_stays_one(
    cli, suite, model_server, written, prompt, warned
):
    path = suite([asking(written)], prompt + EQUALS)
    plan = cli("run", path, "openai:a", "openai:b", "--dry-run", "--json").json
    assert isinstance(plan["first_requests"][0]["body"]["messages"][0]["content"], str)
    assert any("no file is sent" in notice for notice in plan["notices"]) == warned
    assert load_suite(path).cases[0].as_row() == asking(written) | {"class": "all"}


@pytest.mark.parametrize("other", ["notes.txt", "https://example.com/a.png", {"name": "a"}])
def test_an_app_is_still_given_names_that_cannot_all_be_sent(suite, write, other):
    write("notes.txt", "Text")
    app = '[models.app]\nid = "python:app:answer"\n'
    cases = [asking(["red.png"]), asking([other]) | {"id": "other"}]
    loaded = load_suite(suite(cases, app + EQUALS))
    assert [case.as_row() for case in loaded.cases] == [case | {"class": "all"} for case in cases]
    assert "case 'other' has one that cannot be sent" in unsent_attachments(loaded)[0]
    with pytest.raises(UserError, match=r"typo\.png"):
        load_suite(suite([asking(["red.png", "typo.png"])], app + EQUALS))


def test_a_spreadsheet_may_ask_with_an_image_alone(cli, suite, model_server):
    path = suite('Attachments,Expected\n"red.png, blue.png",red\n', EQUALS, "cases.csv")
    plan = cli("run", path, "openai:a", "openai:b", "--dry-run", "--json").json
    parts = plan["first_requests"][0]["body"]["messages"][0]["content"]
    assert [part["type"] for part in parts] == ["image_url", "image_url"]


def test_they_go_with_the_first_turn_of_a_conversation(cli, suite, model_server):
    case = {"id": "a", "turns": ["Colour?", "Sure?"], "expected": "red", "attachments": ["red.png"]}
    cli("run", suite([case], EQUALS), "openai:a", "openai:b")
    last = max((call.body.get("messages", []) for call in model_server.calls), key=len)
    assert [b64(RED) in str(message) for message in last] == [True, False, False]
