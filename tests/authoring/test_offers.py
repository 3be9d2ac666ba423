"""A new suite is offered the checks for free text and retrieval."""

from pathlib import Path

from tests.support.json_lines import write_lines
from tui_regress.suite.load import load_suite

PROSE = "Refunds are paid within thirty days, to the card that was used."


def source(**fields):
    return write_lines(Path("log.jsonl"), [{"input": f"q{n}"} | fields for n in range(3)])


def test_chosen_checks_are_written_and_the_others_listed(cli):
    chosen = ["--check", "factuality", "--check", "similar"]
    assert cli("init", "evals", "--from", source(expected=PROSE), *chosen).code == 0
    suite = load_suite("evals")
    assert [check.type for check in suite.checks] == ["factuality", "similar"]
    assert suite.spec.judge
    text = suite.path.read_text()
    assert "#   context-recall: " in text
    assert "#   factuality: " not in text


def test_a_check_that_could_not_work_is_neither_offered_nor_written(cli):
    assert "3 cases have none" in cli("init", "--from", source(), "--check", "factuality").err
    assert "context-faithfulness" in cli("init", "--from", source(), "--check", "faithfulness").err
    cli("init", "--from", source())
    text = Path("evals/suite.toml").read_text()
    assert "answer-relevance" in text
    assert "factuality" not in text
