import re

import pytest

from benchmarks.scrubbing import tables
from tests.support.documented import ROOT, run_page
from tui_regress.suite.case_fields import FIELD_READERS
from tui_regress.suite.load import load_suite

pytestmark = pytest.mark.slow


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_walk_from_a_log_to_a_run(tmp_path, model_server):
    url = model_server.env["OPENAI_BASE_URL"]
    env = {"MY_SERVER": url}
    output = run_page("docs/logs.md", tmp_path, marks=("keyless", "server"), env=env)
    assert "Froze 101 cases" in output
    assert "only 10 of 101 cases" in output
    cases = load_suite("evals").cases
    assert (len(cases), len({case.class_name for case in cases})) == (121, 7)
    assert not any("4111" in case.input for case in cases)
    assert '"output": "repair"' in (tmp_path / "evals/logged.jsonl").read_text().splitlines()[-1]


def test_the_example_suite(tmp_path):
    assert "no faults in 1 case" in run_page("docs/suite-guide.md", tmp_path)


def test_every_field_of_a_case_is_documented():
    assert set(FIELD_READERS) - set(re.findall(r"`(\w+)`", page("suites.md"))) == set()


def test_the_scrubbing_figures_are_current():
    assert tables() in page("methods.md")


@pytest.mark.parametrize(
    ("command", "message"), [("false", "failed: false"), ("true  # exit 1", "page says 1")]
)
def test_a_page_whose_command_misbehaves_fails(tmp_path, write, command, message):
    path = write("page.md", f"```sh\nexit 9\n```\n\n```sh keyless\n{command}\ntrue\n```\n")
    with pytest.raises(AssertionError, match=message):
        run_page(path.absolute(), tmp_path)
