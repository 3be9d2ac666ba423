import json

import pytest

from scripts import sample_log
from tui_regress import home
from tui_regress.run.trial.blind import BlindReview
from tui_regress.run.trial.desk import ReviewDesk
from tui_regress.store.listing import find_run
from tui_regress.suite.load import load_suite


def test_the_log_holds_the_recorded_answers_and_nothing_else():
    assert sample_log.LOG.read_text("utf-8") == sample_log.log_text()


def test_no_report_or_decision_says_where_the_sample_is_installed(cli):
    cli("trial", "invoice-log", "smollm2-135m", "--ahead", "2")
    said = [cli("report", "latest", "--format", kind).out for kind in ("json", "html", "md")]
    said.append(cli("decide", "latest", "no-go", "--by", "Ana", "--json").out)
    assert "recorded:invoice-extraction/candidate.jsonl" in said[0]
    assert [text for text in said if str(home.samples_dir()) in text] == []


def is_right(answer, expected):
    try:
        return json.loads(answer) == expected
    except ValueError:
        return False


@pytest.mark.parametrize("seed", range(3))
def test_it_reaches_a_verdict_within_40_reviews_with_no_key(cli, seed):
    started = cli("trial", "invoice-log", "smollm2-135m", "--ahead", "60", "--seed", seed)
    assert started.code == 0, started.err
    expected = {case.id: case.expected for case in load_suite("invoice-extraction").cases}
    blind = BlindReview(ReviewDesk(find_run("latest"), "reviewer"), pytest.fail)
    while item := blind.item:
        a, b = (is_right(answer, expected[item.case.id]) for answer in item.answers)
        blind.give("a" if a else "b" if b else "neither")
    blind.desk.close()
    assert (blind.stage, blind.shown.verdict) == ("decided", "no-go")
    assert 10 <= blind.reviewed <= 40
