"""The manual's links lead somewhere, its commands exist, and its keyless ones run."""

import re

import pytest

from scripts import reference, settings
from tests.support.documented import ROOT, blocks, run_page
from tui_regress.cli.app import COMMANDS

pytestmark = pytest.mark.slow

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
OTHER_READMES = sorted(
    str(path.relative_to(ROOT))
    for folder in ("examples", "sample_suites")
    for path in (ROOT / folder).rglob("README.md")
)
RUNNABLE = [page for page in PAGES if any("keyless" in block.marks for block in blocks(page))]
RUN_WITH_THEIR_FEATURE = {
    f"docs/{name}.md" for name in ("logs", "suite-guide", "verdict", "reports", "ci")
}


def anchors(path):
    titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES + OTHER_READMES)
def test_links_and_command_names_are_real(page):
    path = ROOT / page
    text = path.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), anchor
    named = set(re.findall(r"(?:^|`)tui-regress ([a-z]+)", text, re.MULTILINE))
    in_code = {name for name in named if any(f"tui-regress {name}" in b.text for b in blocks(page))}
    assert in_code <= {name for group in COMMANDS.values() for name in group}


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page for page in PAGES[1:] if f"({page})" not in readme] == []


@pytest.mark.parametrize("page", sorted(set(RUNNABLE) - RUN_WITH_THEIR_FEATURE))
def test_keyless_commands_run(page, tmp_path):
    assert run_page(page, tmp_path)


@pytest.mark.parametrize("script", [reference, settings], ids=["reference", "settings"])
def test_a_generated_page_is_up_to_date(script):
    assert script.PAGE.read_text(encoding="utf-8") == script.page(), "run `make docs`"
