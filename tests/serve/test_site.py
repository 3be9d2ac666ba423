"""What a colleague meets on the team's site, in a real browser."""

import pytest

from tests.decisions.support import NO_GO, run_suite, write_suite
from tests.serve.conftest import TOKEN
from tests.support.json_lines import write_lines

pytestmark = pytest.mark.slow


@pytest.fixture
def visit(port, browser_page):
    browser_page.set_extra_http_headers({"authorization": f"Bearer {TOKEN}"})

    def go(path):
        browser_page.goto(f"http://127.0.0.1:{port}{path}")
        return browser_page

    return go


@pytest.fixture
def regraded(cli, tmp_path):
    """A run of two candidates, whose expected values were changed after a decision on one."""
    folder = write_suite(tmp_path, **NO_GO, extra='[models.same]\nid = "recorded:old.jsonl"')
    run = cli("run", folder, "old", "same", "new", "--json").json[0]["run"]
    assert cli("decide", run, "no-go", "--by", "me", "--candidate", "new").code == 0
    cases = [
        {"id": f"c{n}", "class": "ab"[n % 2], "input": f"c{n}", "expected": "no"}
        for n in range(300)
    ]
    write_lines(folder / "cases.jsonl", cases)
    cli("regrade", run)
    return run


def test_links_keep_their_run_revision_and_candidate(regraded, visit):
    page = visit("/runs/latest")
    page.locator("[data-show-class]").first.click()
    assert f"/runs/{regraded}?" in page.url
    page.click("nav >> text=Runs")
    page.click("tbody >> a >> text=no-go")
    page.click("article:target a")
    page.wait_for_url("**/runs/*revision=1*")
    assert page.locator("article").count() == 1
    assert page.inner_text("h1") == "Do not move from old to new."
    assert "revision 1 of the run, and the latest is 2" in page.inner_text("main")
    page.click("text=Open the latest revision")
    page.wait_for_url(f"**/runs/{regraded}")
    assert page.locator("article").count() == 2
    assert page.problems == []


def test_a_rollback_shows_beside_its_decision(cli, run, visit):
    assert cli("rollout", "advance", "--why", "start").code == 0
    assert cli("rollout", "rollback", "--why", "complaints").code == 0
    assert "rolled back" in visit("/").inner_text("tbody tr")
    assert "rolled back" in visit("/decisions").inner_text("article h2").lower()
    page = visit(f"/runs/{run}")
    assert "complaints" in page.inner_text(".callout.bad")
    for path in ("/", "/decisions"):
        page.set_viewport_size({"width": 390, "height": 800})
        assert visit(path).evaluate("document.documentElement.scrollWidth") == 390


def test_faults_are_pages_with_a_way_home_and_no_server_paths(run, visit, home, tmp_path):
    (home / "runs" / "00000000-0000-torn.sqlite").write_bytes(b"not a database" * 100)
    (tmp_path / "decisions.toml").write_text("[[decision]\n")
    for path in ("/", "/decisions", f"/runs/{run}"):
        text = visit(path).inner_text("main")
        assert "decision log cannot be read" in text
        assert "No decisions" not in text
        assert str(home) not in text and str(tmp_path) not in text
    assert str(home) not in visit("/api/runs").content()
    wrong = [
        "/runs/00000000-0000-torn",
        "/runs/a%2Fb",
        "/a/b/c/",
        "/?page=x",
        f"/runs/{run}?revision=9",
    ]
    for path in wrong:
        page = visit(path)
        assert str(home) not in page.content()
        assert page.evaluate("getComputedStyle(document.body).margin") == "0px"
        page.click("text=Go to the list of runs")
        assert page.inner_text("h1") == "Runs"


class TestANamedLog:
    @pytest.fixture
    def log(self, tmp_path):
        return tmp_path / "elsewhere.toml"

    def test_the_report_reads_it(self, cli, client, log, tmp_path):
        run = run_suite(cli, tmp_path, **NO_GO)
        assert "there is no such file" in client.get("/decisions").text
        cli("decide", run, "no-go", "--by", "the named log", "--log", log)
        cli("decide", run, "no-go", "--by", "the other log")
        text = client.get(f"/runs/{run}").text
        assert "the named log decided" in text
        assert "the other log" not in text
