import json
import tomllib
from pathlib import Path

import jsonschema
import pytest

from tui_regress.errors import Faults, UserError
from tui_regress.files import limits
from tui_regress.suite.discover import find_suite, packaged_suites, suites_under
from tui_regress.suite.json_schema import suite_schema
from tui_regress.suite.load import load_settings, load_suite
from tui_regress.suite.sides import render_prompt, resolve_side

EQUALS = '[[checks]]\ntype = "equals"\n'
CASE = {"id": "a", "input": "x", "expected": "y"}


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('[[chekcs]]\ntype = "equals"\n', "line 2: unknown key 'chekcs'; did you mean 'checks'"),
        (EQUALS + "[gate]\n\ntolerence = 0.1\n", "line 6: .*did you mean 'tolerance'"),
        (EQUALS + EQUALS + "ignorecase = true\n", "line 6: .*did you mean 'ignore_case'"),
        ('[[checks]]\ntype = "equal"\n', "line 2: .*did you mean 'equals'"),
        ('[[checks]]\nvalue = "x"\n', "line 2: a check needs a type"),
        ("", r"cases.jsonl, line 1: case 'a': no check applies"),
        ('[[checks]]\ntype = "contains"\nvalue = ""\n', "is empty"),
        ('[[checks]]\ntype = "regex"\nvalue = "(open"\n', r"\(open"),
        (EQUALS + "extract = '(open'\n", "suite.toml, line 4"),
        (EQUALS + '[prompt]\nuser = "{{ inptu }}"\n', "did you mean 'input'"),
        (
            '[[checks]]\ntype = "llm-rubric"\nvalue = "{{ inptu }}"\n[judge]\nmodel = "a:b"\n',
            "'input'",
        ),
        ('[[checks]]\ntype = "llm-rubric"\nvalue = "kind"\n', "needs a judge"),
        (EQUALS + '[judge]\nmodle = "a:b"\n', "line 5: .*did you mean 'model'"),
        (EQUALS + '[judge]\nmodel = "a:b"\n[judge.classes.al]\n', "line 6: .*did you mean 'all'"),
        (EQUALS + 'classes = ["al"]\n', "line 4: no case has the class 'al'"),
        (EQUALS + "[gate.thresholds]\nal = 0.5\n", "line 5: .*did you mean 'all'"),
        (EQUALS + "[gate]\ntolerance = 2\n", "line 5: 'gate.tolerance' should be less"),
        (EQUALS + "[gate]\nalpha = nan\n", "line 5: 'gate.alpha'"),
        (EQUALS + "[gate]\ntolerance = true\n", "line 5: 'gate.tolerance'"),
        ("samples = 0\n" + EQUALS, "line 2: 'samples'"),
        ("name = \n", "line 2: not valid TOML"),
        ("format = 2\nnovel = 1\n", "line 2: this suite has format 2; upgrade"),
        (EQUALS + '[models.a]\nid = "mystery"\n', "line 4: unknown model 'mystery'"),
        (EQUALS + '[models.a]\nid = "a:b"\nprice = { inptu = 1 }\n', "line 6: .*mean 'input'"),
        (EQUALS + '[params]\ntop_p = 1\n[models.a]\nid = "a:b"\nomit = ["topp"]\n', "'top_p'"),
        (EQUALS + "[params]\ntemperature = nan\n", "line 5: .*JSON"),
        (EQUALS + "[params]\nday = 2026-01-01\n", "line 5: .*JSON"),
        (EQUALS + '[[tools]]\nname = "a"\n[[tools]]\nname = "a"\n', "line 7: .*two tools"),
        (EQUALS + "samples = 3\n", "line 4: .*above the first"),
    ],
)
def test_a_broken_suite_names_its_line_and_cause(suite, toml, message):
    with pytest.raises(UserError, match=message):
        load_suite(suite(toml=toml))


@pytest.mark.parametrize(
    "setting",
    [
        'api_key_env = "sk-live-12345678"',
        'headers = { Authorization = "Bearer sk-live-12345678" }',
        'base_url = "http://127.0.0.1/v1?key=sk-live-12345678"',
        'base_url = "http://me:sk-live-12345678@127.0.0.1/v1"',
        'api_key = "sk-live-12345678"',
    ],
)
def test_a_key_in_the_suite_is_refused_without_being_shown(suite, setting):
    with pytest.raises(UserError, match=r"environment variable|api_key_env") as caught:
        load_suite(suite(toml=f'{EQUALS}[models.a]\nid = "openai:b"\n{setting}\n'))
    assert "12345678" not in str(caught.value)


@pytest.mark.parametrize(
    ("file", "cases", "message"),
    [
        ("c.csv", "id,input,expected\n", "c.csv: the file holds no cases"),
        ("c.csv", "id,input,expected\na,,y\n", "line 2: case 'a': the input is empty"),
        ("c.csv", "id,input,expected\na,x,\n", "line 2: .*no expected value"),
        ("c.csv", "id,input,expected,hard\na,x,y,maybe\n", "line 2: hard is 'maybe'"),
        ("c.csv", "input,__expected\nx,javascript: true\n", "line 2: .*'javascript'"),
        ("c.jsonl", [CASE | {"id": 12}, CASE | {"id": "12"}], "line 2: .*c.jsonl, line 1"),
        ("c.jsonl", [CASE | {"messages": [{"role": "usr", "content": ""}]}], "mean 'user'"),
        ("c.jsonl", [CASE | {"checks": [{"type": "equals", "vale": 1}]}], "mean 'value'"),
        ("c.jsonl", [CASE | {"checks": [{"type": 3}]}], "needs a type"),
        ("c.json", [{"cases": [CASE]}], "must be that list itself"),
        ("c.jsonl", [CASE | {"id": ["a"]}], "id must be text"),
        ("c.jsonl", [CASE | {"traffic_share": 12}], "between 0 and 1"),
        ("c.jsonl", [CASE | {"chekcs": [{"type": "is-json"}]}], "did you mean 'checks'"),
    ],
)
def test_a_broken_case_names_its_line_and_cause(suite, file, cases, message):
    with pytest.raises(UserError, match=message):
        load_suite(suite(cases, file=file))


def test_every_fault_is_found_in_one_pass(suite):
    cases = f'{json.dumps(CASE)}\n{{oops\n{json.dumps(CASE)}\n{{"id": "b", "input": "x"}}\n'
    toml = f'smaples = 2\n{EQUALS}[[checks]]\ntype = "nope"\n[prompt]\nuser = "{{{{city}}}}"\n'
    with pytest.raises(Faults) as caught:
        load_suite(suite(cases, toml))
    places = [(Path(fault.path).stem, fault.line) for fault in caught.value.faults]
    assert places == [("suite", 2), ("suite", 5), *(("cases", line) for line in (2, 3, 1, 4))]
    assert "(and 1 other case)" in caught.value.faults[4].cause


def test_ids_are_unique_across_files_but_inputs_need_not_be(write):
    write("suite.toml", f'cases = ["a.jsonl", "b.csv"]\n{EQUALS}')
    write("a.jsonl", [CASE])
    write("b.csv", "id,input,expected\nb,x,y\n")
    assert [case.id for case in load_suite(".").cases] == ["a", "b"]
    write("b.csv", "id,input,expected\na,x,y\n")
    with pytest.raises(UserError, match=r"b.csv, line 2: .*a.jsonl, line 1"):
        load_suite(".")


def test_a_missing_id_comes_from_the_content_in_any_format_or_order(suite):
    rows = [{"input": text, "expected": "y"} for text in ("x", "z", "x")]
    ids = [case.id for case in load_suite(suite(rows)).cases]
    table = suite("input,expected,hard\nz,other,yes\nx,y,\n", file="c.csv")
    assert [case.id for case in load_suite(table).cases] == [ids[1], ids[0]]
    assert ids[2] == f"{ids[0]}-2"


def test_class_names_flags_and_other_fields(suite):
    table = "ID,Failure Class,Input,Expected,Hard,Plan\n007,refund,x,3.10,TRUE,pro\n8,,x,y,no,\n"
    first, second = load_suite(suite(table, file="c.csv")).cases
    assert (first.id, first.class_name, first.expected) == ("007", "refund", "3.10")
    assert first.fields == {"hard": True, "plan": "pro"}
    assert (second.class_name, second.fields["hard"]) == ("all", False)


def test_promptfoo_columns(suite):
    table = (
        "question,__expected,__expected2,__metadata:id,__metadata:class\n"
        'x,"contains-any: a, b",is-json,one,refund\ny,Note: plain,not-icontains: sorry,two,refund\n'
    )
    first, second = load_suite(suite(table, '[prompt]\nuser = "{{question}}"', "c.csv")).cases
    assert (first.id, first.class_name) == ("one", "refund")
    assert first.checks == [{"type": "contains-any", "value": ["a", "b"]}, {"type": "is-json"}]
    assert second.checks == [
        {"type": "equals", "value": "Note: plain"},
        {"type": "not-icontains", "value": "sorry"},
    ]


def test_too_many_cases(suite, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CASES", 2)
    with pytest.raises(UserError, match="at most 2 cases"):
        load_suite(suite([CASE | {"id": n} for n in range(3)]))


def test_a_side_lays_its_settings_over_the_suites(suite):
    toml = (
        f'{EQUALS}[prompt]\nsystem = "old"\nuser = "Q: {{{{input}}}}"\n'
        '[params]\ntemperature = 0\nseed = 0\n[models.new]\nid = "claude-x"\n'
        'params = { top_k = 1 }\nomit = ["temperature"]\nprompt = { system = "new" }\n'
    )
    loaded = load_suite(suite(toml=toml))
    old, new, judge = (
        resolve_side(loaded.spec, name, role, loaded.folder).settings
        for name, role in [("gpt-4:ft", "baseline"), ("new", "candidate"), ("gpt-9", "judge")]
    )
    assert old.params == {"temperature": 0, "seed": 0}
    assert (new.id, new.params) == ("anthropic:claude-x", {"seed": 0, "top_k": 1})
    assert (judge.id, judge.params, judge.prompt.system) == ("openai-responses:gpt-9", {}, None)
    assert render_prompt(new.prompt, loaded.cases[0]) == (
        "new",
        [{"role": "user", "content": "Q: x"}],
    )
    with pytest.raises(UserError, match="did you mean 'new'"):
        resolve_side(loaded.spec, "nwe", "candidate", None)


@pytest.mark.parametrize(
    ("toml", "system"), [("", "logged"), ('[prompt]\nsystem = "own"\n', "own")]
)
def test_messages_are_sent_as_they_stand(suite, toml, system):
    turns = [{"role": "system", "content": "logged"}, {"role": "user", "content": "{{expected}}"}]
    loaded = load_suite(suite([{"messages": turns, "expected": "y"}], EQUALS + toml))
    assert render_prompt(loaded.spec.prompt, loaded.cases[0]) == (system, turns[1:])


def test_finding_suites(write):
    for name in ("evals/suite.toml", "node_modules/x/suite.toml", "other.toml"):
        write(name, '\ufeffcases = "c.csv"\r\n')
    write("broken/suite.toml", "=")
    write("pyproject.toml", "[project]\n")
    assert [found.name for found in suites_under(Path.cwd())] == ["other", "broken", "evals"]
    assert load_settings("evals").spec.name == "evals"
    with pytest.raises(UserError, match=r"line 1: the case file evals/c.csv does not exist"):
        load_suite("evals")
    with pytest.raises(UserError, match="did you mean 'invoice-extraction'"):
        find_suite("invoice-extractoin")
    with pytest.raises(UserError, match="init --from"):
        load_suite(write("cases.csv", "id,input\na,b\n"))


@pytest.mark.parametrize(
    "toml",
    [
        "smaples = 1",
        '[[checks]]\ntype = "equal"',
        EQUALS + "min = 1",
        "[judge]\nmodle = 1",
        "[gate]\nalpha = 2",
    ],
)
def test_the_json_schema_rejects_what_loading_rejects(toml):
    assert not jsonschema.Draft7Validator(suite_schema()).is_valid(tomllib.loads(toml))


def test_the_json_schema_accepts_the_samples():
    schema = suite_schema()
    jsonschema.Draft7Validator.check_schema(schema)
    assert '"null"' not in json.dumps(schema)
    assert packaged_suites()
    for found in packaged_suites():
        jsonschema.Draft7Validator(schema).validate(tomllib.loads(found.path.read_text("utf-8")))
