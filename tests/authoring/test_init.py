import io
import json
from pathlib import Path

import pytest

from tui_regress.checks.grade import checks_for, grade
from tui_regress.records import Answer
from tui_regress.suite.load import load_suite
from tui_regress.suite.sides import render_prompt

pytestmark = pytest.mark.slow


@pytest.fixture
def init(cli, write):
    def init(rows, *options, name="in.jsonl"):
        done = cli("init", "--from", write(name, rows), "--json", *options)
        assert (done.code, done.json["faults"]) == (0, []), done.err
        return load_suite("evals")

    return init


def test_the_starter_runs_as_written(cli, model_server):
    assert cli("init").code == 0
    expected = {case.input: case.expected for case in load_suite("evals").cases}
    model_server.respond = lambda call: expected[call.prompt]
    result = cli("run", "evals", "openai:old", "openai:new", "--json").json
    assert result["candidate"]["passed"] == len(expected) == 6


@pytest.mark.parametrize(
    ("values", "kind", "right", "wrong"),
    [
        (["refund", "other", "Refund", "other"], "equals", "REFUND", "no refund"),
        (["12.5", "3"], "number", "12.50", "125"),
        (["00420", "00017"], "icontains", "It is 00420.", "420"),
        (['{"a": 1}', "[2]"], "json-equals", '{ "a":1 }', '{"a": 2}'),
        ([{"a": 1}, {"a": 2}], "json-equals", '{"a": 1}', '{"a": 2}'),
        (["B", "c"], "equals", "b", "Because of C"),
        (["no", "store credit"], "required-facts", "No, sorry.", "I know"),
        ([["Yes", "Sure"], ["No"]], "one-of", "sure", '["Yes", "Sure"]'),
        (["['Yes', 'Sure']", "['No']"], "one-of", "Yes", "No"),
        ([["a", "b"], []], "json-equals", '["a", "b"]', "a"),
        (["30 days", "store credit"], "icontains", "Within 30 Days.", "A month"),
    ],
)
def test_the_proposed_check_fits_the_expected_values(init, values, kind, right, wrong):
    suite = init([{"question": f"q{n}", "answer": value} for n, value in enumerate(values)])
    assert [check.type for check in suite.checks] == [kind]
    graded = [grade(suite.cases[0], Answer(text), suite.checks).status for text in (right, wrong)]
    assert graded == ["pass", "fail"]


def test_mixed_kinds_get_a_check_a_class_or_a_case(init):
    expected = [
        ("sum", 4),
        ("sum", 5),
        ("faq", "You can send it back within thirty days."),
        ("faq", None),
    ]
    rows = [{"topic": topic, "input": str(value), "expected": value} for topic, value in expected]
    suite = init(
        [*rows, {"topic": "faq", "input": "Hack it", "should_refuse": 1}], "--judge", "openai:j"
    )
    kinds = [[check.type for check in checks_for(case, suite.checks)] for case in suite.cases]
    assert kinds == [["number"], ["number"], ["llm-rubric"], ["pairwise"], ["is-refusal"]]
    assert suite.spec.judge == {"model": "openai:j"}


@pytest.mark.parametrize(
    "prompts",
    [
        ["one", "two", None],
        ["Fill {{name}}"] * 2,
        ['\nSay """x""" \\ \r\n'] * 2,
        ['a\n"""\n\\'] * 2,
        ["\ud83d"] * 2,
    ],
    ids=range(5),
)
def test_each_case_is_sent_the_system_prompt_that_was_logged(init, prompts):
    suite = init(
        [{"input": str(n), "expected": "y", "system_prompt": p} for n, p in enumerate(prompts)]
    )
    assert [render_prompt(suite.spec.prompt, case)[0] for case in suite.cases] == prompts


def test_logged_passages_reach_the_model(init):
    suite = init(
        [
            {"input": "a", "expected": "y", "passages": ["Tea is final."]},
            {"input": "b", "expected": "y"},
        ]
    )
    assert "Tea is final." in render_prompt(suite.spec.prompt, suite.cases[0])[1][0]["content"]


def test_a_list_is_one_answer_where_the_log_shows_a_list_being_answered(init):
    suite = init([{"input": "Who is named?", "expected": ["Ann", "Bo"], "output": '["Ann"]'}])
    assert [check.type for check in suite.checks] == ["json-equals"]


FRUIT = ["leek", "plum", "kale"]


@pytest.mark.parametrize(
    ("fields", "answer", "sent"),
    [
        (dict(zip("ABC", FRUIT, strict=True)), "B", "Which?\n\nA. leek\nB. plum\nC. kale"),
        ({"option_1": "leek", "option_2": "plum"}, 2, "Which?\n\n1. leek\n2. plum"),
        ({"choices": FRUIT}, 0, "Which?\n\n0. leek\n1. plum\n2. kale"),
        ({"choices": [1, 2]}, 2, "Which?\n\nA. 1\nB. 2"),
        ({"choices": {"text": FRUIT[:2], "label": ["A", "B"]}}, "B", "Which?\n\nA. leek\nB. plum"),
        ({"context": "A plum is a fruit."}, "plum", "Context:\nA plum is a fruit.\n\nWhich?"),
        ({"context": "web"}, "plum", "Which?"),
    ],
)
def test_what_the_question_needs_is_sent(init, fields, answer, sent):
    suite = init([{"question": "Which?", "answer": answer} | fields])
    assert render_prompt(suite.spec.prompt, suite.cases[0])[1][0]["content"] == sent


def test_columns_that_are_not_sent_are_named(cli, write, suite):
    row = {"input": "Which?", "expected": "B", "hint": "sweet", "options": FRUIT}
    assert "kept but not sent: hint." in cli("init", "--from", write("in.jsonl", [row])).err
    assert "not sent" not in cli("cases", "check", "evals").out
    assert "the field `options` is not sent" in cli("cases", "check", suite([row])).out


@pytest.mark.parametrize("app", ["python:app:answer", "http://127.0.0.1:1", "https://127.0.0.1:1"])
def test_an_app_is_handed_every_column(cli, suite, app):
    row = {"input": "Which?", "expected": "B", "options": FRUIT}
    toml = f'[models.app]\nid = "{app}"\n[[checks]]\ntype = "equals"\n'
    checked = cli("cases", "check", suite([row], toml))
    assert (checked.code, "not sent" in checked.out) == (0, False)


def test_a_placeholder_in_a_case_file_is_flagged(cli, suite):
    turns = [{"role": "user", "content": [{"type": "anthropic_image"}]}]
    checked = cli("cases", "check", suite([{"id": "a", "messages": turns, "expected": "y"}]))
    assert "anthropic_image is only a placeholder, in 1 case" in checked.out


def test_logged_answers_are_a_baseline_that_incidents_join(cli, init, model_server):
    init("Question;Label;Reply\na;yes;yes\nb;no;yes\n", "--param", "max_tokens=5", name="in.csv")
    assert (
        cli("cases", "add", "evals", "--input", "c", "--expected", "no", "--logged", "no").code == 0
    )
    model_server.respond = lambda call: "no"
    result = cli("run", "evals", "logged", "openai:new", "--json").json
    assert (result["baseline"]["passed"], len(result["lost"]), len(result["gained"])) == (2, 1, 1)
    assert load_suite("evals").spec.params == {"max_tokens": 5}


def test_a_terminal_is_asked_which_column_is_which(cli, write, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    source = write("in.csv", "ID,Ticket,Team,Label\n7,Help,billing,x\n")
    monkeypatch.setattr("sys.stdin", Terminal("\ntikcet\n2\nTeam\nteam\n\n"))
    done = cli("init", "--from", source)
    assert "did you mean 'ticket'" in done.err
    [case] = load_suite("evals").cases
    assert (case.id, case.input, case.class_name, case.expected) == (
        "7",
        "Help",
        "billing",
        "billing",
    )
    assert cli("init", "other", "--from", source).code == 2
    assert not Path("other").exists()


def test_with_no_terminal_a_missing_input_column_names_the_flag(cli, write):
    done = cli("init", "--from", write("in.csv", "Ticket,Team\nHelp,billing\n"))
    assert (done.code, "--map input=COLUMN. It has: ticket, team" in done.err) == (2, True)


@pytest.mark.parametrize("existing", ["evals/suite.toml", "evals/cases.jsonl", "evals"])
def test_nothing_is_overwritten(cli, write, existing):
    path = write(existing, "mine")
    assert cli("init").code == 2
    assert [found for found in Path().rglob("*") if found.is_file()] == [path]
    assert path.read_text() == "mine"


def test_a_file_given_without_from_does_not_become_a_folder(cli):
    done = cli("init", "tickets.csv")
    assert (done.code, "--from" in done.err, list(Path().iterdir())) == (2, True, [])


def test_a_sample_is_copied_so_that_it_can_be_edited(cli):
    assert cli("init", "--from", "invoice-extraction").code == 0
    assert load_suite("evals").fingerprint() == load_suite("invoice-extraction").fingerprint()
    assert cli("cases", "freeze", "evals").code == 0


@pytest.mark.parametrize("name", ["promptfooconfig.yaml", "tests.csv"])
def test_promptfoos_own_files(cli, shared, name):
    result = cli("init", "--from", shared / "formats/promptfoo" / name, "--json").json
    assert (result["cases"], result["classes"], result["faults"]) == (12, 2, [])
    assert load_suite("evals").cases[0].id == "refund-01"


def test_the_schema_beside_the_suite_is_the_one_printed(cli):
    cli("init")
    assert Path("evals/suite.toml").read_text("utf-8").startswith("#:schema ./suite.schema.json\n")
    assert json.loads(Path("evals/suite.schema.json").read_text()) == cli("cases", "schema").json
    assert cli("cases", "schema", "--json").out == cli("cases", "schema").out


def test_banking77_becomes_a_frozen_suite_with_every_intent(cli, shared, model_server):
    source = shared / "data/banking77/test.csv"
    cli("cases", "sample", source, "--size", 300, "--map", "expected=category", "-o", "s.jsonl")
    cli("init", "--from", "s.jsonl")
    cli("cases", "freeze", "evals")
    found = cli("cases", "check", "evals", "--frozen", "--json").json
    assert (found["ok"], found["cases"], len(found["classes"])) == (True, 300, 77)
    result = cli("run", "evals", "openai:old", "openai:new", "--limit", 10, "--json").json
    assert result["overall"]["cases"] == 10
