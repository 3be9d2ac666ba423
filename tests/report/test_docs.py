import re

import pytest

from tests.report.github import ACTION, ROOT
from tests.support.documented import run_page
from tui_regress.report.registry import FORMATS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("page", ["reports", "ci"])
def test_the_examples_run_and_write_a_report(page, tmp_path):
    run_page(f"docs/{page}.md", tmp_path)
    assert "<h1>" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("page", "names"), [("reports", FORMATS), ("settings", ACTION["inputs"] | ACTION["outputs"])]
)
def test_every_format_and_input_is_documented(page, names):
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    assert set(names) <= set(re.findall(r"`([\w-]+)`", text))
