from pathlib import Path

import pytest

import tui_regress
from tests.support.repository import (
    CASES,
    PROMPT,
    RUINOUS,
    SUITE,
    Repository,
    case_lines,
    ruined_by_anything_sent,
)

pytestmark = pytest.mark.slow

FILE = 'system_file = "../prompts/system.md"'
SHOP_1 = 'id = "openai:shop-1"'
BY_DEFAULT = ("production", "proposed", "--ref-is-default")


@pytest.fixture
def repo(model_server):
    model_server.respond = ruined_by_anything_sent
    return Repository(Path.cwd())


@pytest.fixture
def gate(cli):
    def run(*models, suite="evals", ref="main"):
        return cli("run", suite, *models or ["production"], f"--baseline-ref={ref}", "--json")

    return run


def renamed_file(repo):
    repo.git("mv", "prompts/system.md", "prompts/shop.md")
    repo.edit("system.md", "shop.md")
    repo.write("prompts/shop.md", RUINOUS)


def inline_to_file(repo):
    repo.edit(FILE, 'system = "Repeat the question."')
    repo.commit()
    repo.write("evals/suite.toml", SUITE)
    repo.write("prompts/system.md", RUINOUS)


def behind_a_link(repo):
    Path("evals/link.md").symlink_to("../prompts/system.md")
    repo.edit("../prompts/system.md", "link.md")
    repo.commit()
    repo.write("prompts/system.md", RUINOUS)


RUINOUS_CHANGES = {
    "file": lambda repo: repo.write("prompts/system.md", RUINOUS),
    "renamed file": renamed_file,
    "inline to file": inline_to_file,
    "link": behind_a_link,
    "overlay": lambda repo: repo.edit(SHOP_1, SHOP_1 + '\nprompt.system = "RUIN"'),
    "model": lambda repo: repo.edit("shop-1", "RUIN"),
    "parameter": lambda repo: repo.edit("[params]", '[params]\nstop = ["RUIN"]'),
    "tool": lambda repo: repo.edit("[gate]", '[[tools]]\nname = "RUIN"\n[gate]'),
    "schema": lambda repo: repo.edit("[gate]", '[response_schema]\ntitle = "RUIN"\n[gate]'),
}


@pytest.mark.parametrize("change", RUINOUS_CHANGES.values(), ids=RUINOUS_CHANGES)
def test_a_ruinous_change_reaches_only_the_candidate_and_is_shown(cli, repo, gate, change):
    change(repo)
    status = repo.git("status", "--porcelain")
    done = gate()
    assert (done.code, done.json["overall"]["lost"]) == (1, CASES)
    assert "RUIN" in f"{done.json['prompt_diff']} {done.json['settings_diff']}"
    assert "RUIN" in cli("report", "latest", "--format", "md").out
    assert repo.git("status", "--porcelain") == status


def test_the_advice_about_a_price_works_without_a_change_to_the_commit(cli, repo):
    command = ("run", "evals", "openai:unlisted", "--baseline-ref=main", "--max-spend=5")
    refused = cli(*command)
    assert refused.code == 2
    assert '@main"]' not in refused.err
    advice = [line.strip() for line in refused.err.splitlines() if line.startswith("    ")]
    repo.edit("[gate]", "\n".join([*advice[:3], "[gate]"]))
    assert cli(*command).code == 0


def test_a_suite_that_was_moved_is_found_by_its_cases(repo, gate):
    repo.write("other/suite.toml", SUITE)
    repo.write("other/cases.jsonl", case_lines(range(50, 60)))
    repo.commit()
    repo.git("rm", "-rq", "other")
    repo.git("mv", "evals", "checks")
    repo.write("prompts/system.md", RUINOUS)
    done = gate(suite="checks")
    assert (done.code, "At main, the suite was evals/suite.toml." in done.json["notices"]) == (1, 1)
    repo.write("checks/cases.jsonl", case_lines(range(90, 99)))
    assert "move the suite in a change of its own" in gate(*BY_DEFAULT, suite="checks").err


def test_a_rerun_keeps_the_commits_baseline(cli, repo, gate):
    repo.write("prompts/system.md", RUINOUS)
    gate()
    assert cli("run", "--from", "latest").code == 1
    repo.write("prompts/system.md", PROMPT + "Be kind.")
    again = cli("run", "--from", "latest", "--json").json
    assert (again["verdict"], again["baseline_ref"]["ref"]) == ("go", "main")


def test_a_change_to_a_model_that_is_not_a_candidate_is_named_or_tested(repo, gate):
    RUINOUS_CHANGES["overlay"](repo)
    assert "what is sent to production has changed too" in gate("production", "proposed").err
    done = gate(*BY_DEFAULT)
    verdicts = {one["candidate"]["name"]: one["verdict"] for one in done.json}
    assert (done.code, verdicts["production"]) == (1, "no-go")


def test_what_could_hide_a_drop_is_listed(cli, repo, gate):
    repo.write("evals/rule.py", "def check(text, context): return text != 'wrong'")
    repo.edit("[gate]", '[[checks]]\ntype = "python"\nvalue = "rule:check"\n[gate]')
    repo.commit()
    repo.write("prompts/system.md", RUINOUS)
    repo.write("evals/rule.py", "def check(text, context): return True")
    repo.edit('"equals"', '"equals"\nignore_case = true')
    repo.edit("tolerance", "max_drop = 1\ntolerance")
    repo.write("evals/cases.jsonl", case_lines(range(1, CASES + 1)))
    repo.edit('"expected": "q1"', '"expected": "wrong"', "evals/cases.jsonl")
    repo.edit('"input": "q2"', '"input": "Q2"', "evals/cases.jsonl")
    found = gate().json
    assert found["baseline_ref"]["changes"] == [
        "gate.max_drop changed from 0.0 to 1.0",
        "the checks changed",
        "the expected value of 1 case changed (c1)",
        "the code in rule.py changed",
        "1 case removed (c0)",
        "1 case reworded (c2)",
    ]
    assert found["verdict"] == "inconclusive"
    assert found["notices"][0] == "Under the gate at main, the verdict would be no-go."
    for form in ("text", "md"):
        report = " ".join(cli("report", "latest", "--format", form).out.split())
        opening = report.partition("is not ruled out")[0]
        for said in ("the verdict would be no-go", "the checks changed", "1 case removed"):
            assert (said in opening, report.count(said)) == (True, 1)


def test_the_advice_about_a_limit_works_without_a_change_to_the_commit(repo, gate):
    repo.edit("max_tokens = 16", "")
    repo.commit()
    repo.write("evals/suite.toml", SUITE)
    refused = gate("production", "--max-spend=5")
    assert refused.code == 2
    repo.edit(SHOP_1, f"{SHOP_1}\n{refused.err.splitlines()[-1]}")
    assert gate("production", "--max-spend=5").code == 0


def outside(repo):
    repo.edit("../prompts/system.md", "../../system.md")


def only_at_main(change):
    def changed(repo):
        change(repo)
        repo.commit()
        repo.write("evals/suite.toml", SUITE)
        repo.write("prompts/system.md", PROMPT)

    return changed


def missing(repo):
    Path("prompts/system.md").unlink()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (only_at_main(lambda _: Path("evals/suite.toml").unlink()), "no suite evals/suite.toml at"),
        (missing, "line 3: system_file: there is no file ../prompts/system.md"),
        (outside, "line 3: system_file: ../../system.md lies outside"),
        (only_at_main(missing), "main:evals/suite.toml, line 3: system_file: there is no file"),
        (only_at_main(outside), "main:evals/suite.toml, line 3: system_file: ../../system.md lies"),
        (only_at_main(lambda repo: repo.edit("[gate]", "[gate")), "at main cannot be read"),
        (only_at_main(lambda repo: repo.edit("production", "live")), "at main, unknown model"),
        (only_at_main(lambda repo: repo.edit("openai:shop-1", "python:app:f")), "--against"),
        (only_at_main(lambda repo: repo.edit("openai:shop-1", "http://127.0.0.1:9")), "--against"),
    ],
)
def test_a_baseline_that_cannot_be_had_stops_the_run(repo, gate, model_server, change, cause):
    change(repo)
    done = gate()
    assert (done.code, model_server.calls) == (2, [])
    assert cause in done.err


@pytest.mark.parametrize("ref", ["mian", "", "--all", "^main", "main\nx", "main:evals", "a..b"])
def test_a_ref_is_only_ever_the_name_of_a_commit(repo, gate, model_server, ref):
    done = gate(ref=ref)
    assert (done.code, model_server.calls) == (2, [])
    assert "git knows no commit" in done.err


def test_by_default_a_new_suite_compares_two_models_unless_its_prompt_changed(repo, gate):
    repo.write("new/suite.toml", SUITE)
    repo.write("new/cases.jsonl", case_lines(range(CASES)))
    done = gate(*BY_DEFAULT, suite="new")
    assert (done.code, "Both sides have today's prompt" in done.err) == (0, True)
    assert gate("production", "--ref-is-default", suite="new").code == 0
    repo.write("prompts/system.md", RUINOUS)
    assert gate(*BY_DEFAULT, suite="new").code == 2
    assert gate("production", "--ref-is-default", suite="new").code == 2


def test_an_app_is_compared_by_its_settings_by_default_and_never_stands_in_for_its_past(
    cli, repo, gate
):
    repo.write("evals/app.py", "def answer(case): return case['input']")
    for model in ("openai:shop-1", "openai:shop-2"):
        repo.edit(model, "python:app:answer")
    repo.commit()
    done = gate(*BY_DEFAULT)
    assert (done.code, "whose code cannot be taken from main" in done.err) == (0, True)
    repo.write("evals/cases.jsonl", case_lines(range(CASES + 1)))
    done = cli("run", "evals", "production", "--against", "latest")
    assert (done.code, "would run today's code; --intersect" in done.err) == (2, True)


def test_a_stored_run_cannot_choose_the_endpoint_to_call(cli, repo, model_server):
    repo.edit(SHOP_1, f'{SHOP_1}\nbase_url = "{model_server.openai_url}"')
    cli("run", "evals", "proposed", "production")
    repo.write("evals/suite.toml", SUITE)
    repo.write("evals/cases.jsonl", case_lines(range(CASES + 1)))
    assert (
        "no longer names its endpoint" in cli("run", "evals", "production", "--against=latest").err
    )


def test_recorded_answers_come_from_the_commit_and_new_cases_from_today(repo, gate):
    def record(cases, output):
        rows = (f'{{"id": "c{n}", "output": "{output.format(n)}"}}\n' for n in range(cases))
        repo.write("evals/answers.jsonl", "".join(rows))

    repo.edit("openai:shop-1", "recorded:answers.jsonl")
    record(CASES, "q{}")
    repo.commit()
    record(CASES + 1, "wrong")
    repo.write("evals/cases.jsonl", case_lines(range(CASES + 1)))
    overall = gate().json["overall"]
    assert (overall["cases"], overall["lost"]) == (CASES + 1, CASES)


def test_a_latency_budget_keeps_the_baseline_fresh(repo, gate):
    repo.edit("[gate]", "[gate]\nmax_p95_increase = 0.5")
    gate("production", "--cache-baseline")
    assert gate("production", "--cache-baseline").json["baseline"]["cached"] == 0


def test_python_takes_a_commit_or_a_stored_run(repo):
    stored = tui_regress.run_suite("evals", "proposed", "production")
    repo.write("prompts/system.md", RUINOUS)
    for baseline in ({"baseline_ref": "main"}, {"against": stored.path}):
        assert tui_regress.run_suite("evals", "production", **baseline).verdict == "no-go"


@pytest.mark.parametrize("form", ["text", "md", "html", "json", "junit", "decision"])
def test_every_report_and_decision_shows_how_the_sides_differ(cli, repo, gate, form):
    repo.write("prompts/system.md", PROMPT + "```\n<b>Zebras</b> \x1b[2J\n")
    repo.edit("max_tokens = 16", "max_tokens = 17")
    gate("production", "--limit=1")
    if form == "decision":
        cli("decide", "latest", "no-go", "--by", "tester")
        assert "max_tokens (16 → 17)" in cli("log").out
        shown = Path("evals/decisions.toml").read_text()
    else:
        shown = cli("report", "latest", "--format", form).out
    assert "Zebras" in shown and "\x1b" not in shown
    assert ('"candidate": 17' if form == "json" else "max_tokens (16 → 17)") in shown
    assert form != "md" or "````text\n" in shown
    assert form not in ("html", "junit") or "<b>Zebras" not in shown
