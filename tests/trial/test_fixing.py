"""The fix loop on a trial, where each logged request brings its own system prompt."""

import pytest

from tests.run.support import latest
from tests.support.json_lines import write_lines
from tests.support.trials import api_call, review
from tui_regress.errors import UserError
from tui_regress.review.review import Review
from tui_regress.run.control import execute
from tui_regress.run.rerun import prompt_to_edit
from tui_regress.run.trial.fixing import prepare_confirming_trial, prepare_trial_attempt
from tui_regress.suite.schema import Prompt

pytestmark = pytest.mark.slow


def log_of(rows):
    calls = (api_call(f"question {n}", "yes", f"Serve user {n}.") for n in range(rows))
    return write_lines("log.jsonl", calls)


@pytest.fixture
def models(model_server):
    """Every fifth answer is wrong. `Try` makes those wrong in another way, and `Agree` right."""

    def respond(call):
        system = call.body["messages"][0]["content"]
        if int(call.prompt.split()[1]) % 5 or "Agree" in system:
            return "yes"
        return "maybe" if "Try" in system else "no"

    model_server.respond = respond
    return model_server


def reviewed_trial(cli, rows, ahead):
    cli("trial", log_of(rows), "openai:new", "--ahead", ahead, "--concurrency", 1)
    return review(lambda n: "yes")


def attempt(cli, addition):
    with latest() as run:
        prompt = Prompt(system=f"{prompt_to_edit(run, 1).system} {addition}")
        path = prepare_trial_attempt(
            run, Review(run, 1).cases("lost").positions, prompt, guards=3
        ).create()
    execute(path)
    return cli("report", "latest", "--format", "json").json


def confirm(cli):
    with latest() as run:
        path = prepare_confirming_trial(run).create()
    execute(path)
    return cli("report", "latest", "--format", "json").json


def test_attempts_keep_each_requests_prompt_and_only_new_answers_need_a_review(cli, models):
    assert reviewed_trial(cli, 20, 50) == 4
    log_of(25)  # An attempt takes in no new rows.
    models.calls.clear()
    assert attempt(cli, "Hm.")["headline"] == "0 of 4 fixed; 0 of 3 guards broke."
    assert len(models.calls) == 7
    for call in models.calls:
        assert call.body["messages"][0]["content"] == f"Serve user {call.prompt.split()[1]}. Hm."
    assert attempt(cli, "Try.")["headline"].endswith("; 4 new answers to review.")
    assert review(lambda n: "yes") == 4
    third = attempt(cli, "Agree.")
    assert third["headline"] == "4 of 4 fixed; 0 of 3 guards broke."
    assert [(a["fixed"], a["to_review"]) for a in third["fix"]["earlier"]] == [(0, 0), (0, 0)]
    assert third["verdict"] != "go"
    confirmed = confirm(cli)
    assert (confirmed["trial"]["cases"], confirmed["fix"]["unseen"]["cases"]) == (25, 25 - 7)


def test_an_attempt_leads_with_its_tally_and_has_not_worked_while_an_answer_waits(cli, models):
    reviewed_trial(cli, 10, 50)
    models.respond = lambda call: "yes" if int(call.prompt.split()[1]) % 5 == 0 else "maybe"
    attempt(cli, "Hm.")
    page, comment = (cli("report", "latest", "-f", kind).out for kind in ("html", "md"))
    assert comment.startswith("## Attempt 1: log\n\n**2 of 2 fixed; 0 of 3 guards broke; 3 new")
    assert 'class="card verdict caution"' in page and 'class="badge">Attempt 1<' in page
    assert "not ruled out" not in comment and "Change in pass rate" not in page.split("<section")[1]


def test_a_long_log_confirms_on_rows_that_no_trial_of_the_loop_drew(cli, models):
    reviewed_trial(cli, 340, 3)
    drawn = {call.prompt for call in models.calls}
    attempt(cli, "Agree.")
    with latest() as run:
        prepared = prepare_confirming_trial(run)
    assert prepared.estimate().cases == 340 - len(drawn)
    models.calls.clear()
    models.respond = lambda call: "no"  # So that it pauses soon.
    execute(prepared.create())
    assert models.calls and drawn.isdisjoint(call.prompt for call in models.calls)


def test_an_edit_that_a_logged_request_would_not_carry_is_refused(cli, models):
    reviewed_trial(cli, 6, 50)
    with latest() as run, pytest.raises(UserError, match="only replace its system prompt"):
        prepare_trial_attempt(run, [0], Prompt(user="Q: {{input}}"))


def test_from_the_shell_the_prompt_comes_from_a_suite(cli, models, tmp_path):
    reviewed_trial(cli, 10, 50)
    suite = tmp_path / "suite.toml"
    own = 'id = "openai:new"\nprompt.system = "{{system}} Agree."'
    suite.write_text(f'[prompt]\nsystem = "Never sent."\n[models."openai:new"]\n{own}')
    done = cli("run", suite, "--from", "latest", "--only", "lost", "--guards", 2)
    assert done.out.startswith("ATTEMPT 1  2 of 2 fixed; 0 of 2 guards broke."), done.err
    assert "--samples does not apply" in cli("run", "--from", "latest", "--samples", 2).err
    confirmed = cli("run", "--from", "latest", "--json").json
    assert (confirmed["lost"], confirmed["fix"]["unseen"]["cases"]) == ([], 6)
    assert "+{{system}} Agree." in cli("prompt", "diff", "latest").out


def test_a_suites_shared_prompt_is_no_departure_from_a_trial_that_never_sent_it(
    cli, models, tmp_path
):
    suite = tmp_path / "suite.toml"
    suite.write_text('[prompt]\nsystem = "Never sent."\n[models.new]\nid = "openai:new"\n')
    cli("trial", log_of(3), "new", "--suite", suite)
    assert cli("decide", "latest", "go", "--by", "kim").code == 0
    assert "approved" not in cli("rollout", "plan", "latest").err
    assert cli("prompt", "diff", "latest", "--json").json["state"] == "no-suite"
    suite.write_text(suite.read_text() + 'prompt.system = "Other."')
    assert "new differs in its system prompt" in cli("rollout", "status").err
