"""Links, filters and layout of the HTML report, in a real browser."""

import pytest

from tests.judge.support import RUBRIC, fair, mixed, write_suite
from tests.support.json_lines import write_lines

pytestmark = pytest.mark.slow

BROKEN = "card_payment_wrong_exchange_rate_on_a_weekend_abroad_without_a_receipt"


@pytest.fixture
def page(cli, browser_page, tmp_path):
    """Thirty classes of 12 cases. The last loses all of its own, and the first fails on both."""

    def rows(side):
        for n in range(360):
            passed = n >= 12 and (side == "old" or n < 348)
            yield {
                "id": f"ticket-{n}",
                "failure_class": BROKEN if n >= 348 else f"class-{n // 12}",
                "input": "Why did my transfer FAIL?" if n == 100 else f"Question {n}",
                "samples": [{"passed": passed, "output": "Yes." if passed else "No."}],
            }

    cli(
        "compare", *(write_lines(tmp_path / f"{side}.jsonl", rows(side)) for side in ("old", "new"))
    )
    cli("report", "-o", tmp_path / "report.html")
    browser_page.goto((tmp_path / "report.html").as_uri())
    yield browser_page
    assert browser_page.problems == []


def shown(page):
    return page.locator(".case:not([hidden]) > summary > b").all_text_contents()


def focused_case(page):
    return page.evaluate("document.activeElement.closest('.case')?.id")


def test_the_address_holds_the_filters_and_the_case(page):
    page.click(f"[data-show-class={BROKEN}]")
    assert page.url.endswith("#case-1-348") and focused_case(page) == "case-1-348"
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.click("#case-1-355 summary")
    page.reload()
    assert page.locator(".case[open]").evaluate_all("all => all.map(one => one.id)") == [
        "case-1-355"
    ]
    assert 0 <= page.locator("#case-1-355").bounding_box()["y"] < 900
    assert len(shown(page)) == 12

    page.check("[value=both-fail]")
    page.select_option("[name=class]", "class-0")
    page.goto("about:blank")
    page.go_back()
    assert page.is_checked("[value=both-fail]")
    assert shown(page) == [f"ticket-{n}" for n in range(12)]
    page.go_back()
    page.wait_for_selector("#case-1-348:not([hidden])")
    assert page.is_checked("[name=outcome][value='']")
    assert len(shown(page)) == 25
    page.click("nav >> text=Method")
    assert page.inner_text("h2:focus") == "Method and record"


def test_counts_follow_the_other_filters_and_search_reads_only_the_cases(page):
    page.select_option("[name=class]", "class-0")
    assert page.locator("fieldset small").all_text_contents() == ["12", "0", "12", "0"]
    page.select_option("[name=class]", "")
    page.fill("[name=words]", "fail")
    assert shown(page) == ["ticket-100"]
    assert page.evaluate("[...CSS.highlights.get('match')].map(String)") == ["FAIL"]
    assert page.get_attribute("option[value=class-8]", "label") == "class-8 (1)"
    page.fill("[name=words]", "(fail?")
    assert shown(page) == []


def test_what_matters_is_in_sight_at_any_width(page):
    first = page.locator(".changes").first
    assert first.locator("tbody tr").count() == 8
    assert page.is_visible("text=22 more classes")
    row = first.locator("tbody tr").first
    for width in (390, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        wanted = [row.locator("button"), row.locator(".tag"), page.locator(".case b").first]
        for part in [*wanted, *page.locator(".top nav a").all()]:
            box = part.bounding_box()
            assert box["x"] >= 0 and box["x"] + box["width"] <= width
            assert part.evaluate("part => part.scrollWidth <= part.clientWidth + 1")
    name, figure = row.locator("button").bounding_box(), row.locator("td").first.bounding_box()
    assert name["x"] + name["width"] <= figure["x"]
    explained = page.locator("dfn").all_text_contents()
    assert len(explained) == len(set(explained))
    assert {"pt", "tolerance"} <= set(page.locator("#verdict-1 dfn").all_text_contents())


@pytest.fixture
def judged_report(cli, model_server, tmp_path):
    model_server.respond = fair
    cli("run", write_suite(tmp_path / "judged", mixed(6), RUBRIC), "old", "new")
    cli("report", "-o", tmp_path / "judged.html")
    return (tmp_path / "judged.html").as_uri()


def test_an_unmeasured_judge_gets_a_plain_warning(judged_report, browser_page):
    browser_page.goto(judged_report)
    assert "a judge that has not been checked" in browser_page.inner_text("#verdict-1")
