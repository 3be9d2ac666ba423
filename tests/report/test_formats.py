import csv
import io
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from benchmarks.support.synthetic_run import Shape, make_run
from tests.interchange.support import counted, results
from tests.report.conftest import HOSTILE
from tests.support.json_lines import write_lines
from tests.support.model_server import Fail
from tui_regress.report.markdown import MAX_BYTES
from tui_regress.report.registry import FORMATS
from tui_regress.store.runfile import RunFile

pytestmark = pytest.mark.slow


def report(cli, name, run="latest", *options):
    done = cli("report", run, "--format", name, *options)
    assert done.code == 0, done.err
    return done.out


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_lets_a_control_character_out(cli, hostile_run, name):
    assert not re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\u202e]", report(cli, name))


def test_errors_stay_apart_from_failures_in_every_format(cli, tmp_path):
    old = results(tmp_path / "old.jsonl", {n: [True] for n in range(40)})
    new = results(tmp_path / "new.jsonl", {n: [n < 30 or {"error": "HTTP 500"}] for n in range(40)})
    assert cli("compare", old, new).code == 1
    for name in ("md", "html"):
        assert "30 pass, 0 fail, 10 errors of 40" in report(cli, name)
    verdict, cases = ElementTree.fromstring(report(cli, "junit"))
    assert [cases.get(key) for key in ("tests", "failures", "errors")] == ["40", "0", "10"]
    assert len(cases.findall("testcase/error")) == 10
    assert "Do not move" in verdict.find("testcase/failure").get("message")
    errors = [row for row in csv_rows(report(cli, "csv")) if row["candidate_status"] == "error"]
    assert [(row["outcome"], row["cause"]) for row in errors] == [("lost", "error: HTTP 500")] * 10


def test_junit_fails_only_what_was_lost(cli, tmp_path):
    cli("compare", *counted(tmp_path, {"x": (1, 1, 1, 1)}))
    verdict, cases = ElementTree.fromstring(report(cli, "junit"))
    assert [[child.tag for child in case] for case in cases] == [
        [],
        ["failure"],
        ["system-out"],
        ["skipped"],
    ]
    assert verdict.find("testcase[@name='verdict']/skipped") is not None


def test_junit_keeps_hostile_text_as_text(cli, hostile_run):
    _, cases = ElementTree.fromstring(report(cli, "junit"))
    assert [case.get("name") for case in cases][:2] == HOSTILE[:2]


def test_csv_cells_are_never_formulas(cli, hostile_run, tmp_path):
    cli("report", "latest", "-o", tmp_path / "out.CSV")
    data = (tmp_path / "out.CSV").read_bytes()
    assert data.startswith(b"\xef\xbb\xbfrun,id,")
    rows = csv_rows(data.decode("utf-8-sig"))
    assert len(rows) == len(HOSTILE)
    assert rows[3]["baseline_output"] == "'=2+3"
    assert rows[7]["input"].startswith("naïve 東京 🙂")
    assert not [cell for row in rows for cell in row.values() if cell.lstrip()[:1] in tuple("=+-@")]


def test_a_cell_too_long_for_a_spreadsheet_says_it_is_clipped(cli, tmp_path):
    file = results(tmp_path / "a.jsonl", {"a": [{"passed": True, "output": "x" * 50_000}]})
    cli("compare", file, file)
    (row,) = csv_rows(report(cli, "csv"))
    assert len(row["baseline_output"]) < 32_767
    assert row["baseline_output"].endswith("[clipped: 18,000 more characters]")


def test_markdown_keeps_hostile_text_inside_its_cell(cli, hostile_run):
    text = report(cli, "md")
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    assert not re.search(r"<(script|img|style|a|em|s)\b", html)
    assert not re.search(r"@\w|#12|http://", html)
    assert '<td style="text-align:left">&lt;script&gt;alert(1)&lt;/script&gt;</td>' in html
    for table in re.findall(r"(?m)(?:^\|.*\n)+", text):
        assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}) == 1


def test_markdown_fits_a_comment_and_says_what_it_cut(cli, tmp_path):
    def rows(model):
        for number in range(60):
            text = f"{number} " + "@東" * 200
            sample = {"passed": model == 0, "output": text, "cause": text}
            yield {"id": text, "class": text, "model": f"m{model}", "samples": [sample]}

    cli("compare", write_lines(tmp_path / "all.jsonl", [row for m in range(4) for row in rows(m)]))
    text = report(cli, "md")
    assert len(text.encode()) <= MAX_BYTES
    assert text.count("No-go: compare") == 3
    assert re.search(r"Cut to fit a comment: .*\d+ of 60 classes.*\d+ of 60 lost cases", text)


def test_jsonl_reads_back_to_the_same_verdict(cli, tmp_path):
    run = make_run(Shape(300, lost=0.01, gained=0.08, samples=2))
    for group in range(len(cli("explain", run, "--json").json)):
        cli("explain", run, "--group", group + 1, "--kind", "noise", "--note", "seen before")
    first = cli("report", run, "--json").json
    assert (first["verdict"], bool(first["lost"])) == ("go", True)
    cli("report", run, "-o", tmp_path / "out.jsonl")
    again = cli("compare", tmp_path / "out.jsonl", "--json").json
    for key in ("verdict", "reasons", "overall", "classes", "lost", "gained"):
        assert again[key] == first[key], key
    assert (again["baseline"], again["candidate"]) == (first["baseline"], first["candidate"])
    assert report(cli, "jsonl") == (tmp_path / "out.jsonl").read_text()


def test_jsonl_keeps_the_original_text(cli, hostile_run):
    rows = [json.loads(line) for line in report(cli, "jsonl").splitlines()]
    outputs = [row["samples"][0]["output"] for row in rows if row["side"] == "baseline"]
    assert outputs == [text.replace("\ud83d", "\ufffd") for text in HOSTILE]


def test_an_unfinished_run_does_not_become_whole_by_export(cli, tmp_path):
    path = make_run(Shape(10))
    with RunFile(path) as run, run.writing():
        run.add_revision("resume --errors", run.spec())
        run.retire("answers", "position = 4")
    for name in FORMATS:
        assert name == "jsonl" or "incomplete" in report(cli, name).lower()
    cli("report", "latest", "-o", tmp_path / "out.jsonl")
    done = cli("compare", tmp_path / "out.jsonl")
    assert done.code == 2
    assert "never finished: 'case-000004'" in done.err
    assert json.loads(report(cli, "json", path, "--revision", 1))["overall"]["cases"] == 10


def test_an_export_keeps_its_sides_and_stays_exploratory(cli, tmp_path):
    cli("run", "support-intents", "rerun", "candidate", "baseline", "--limit", 5)
    cli("report", "latest", "-o", tmp_path / "out.jsonl")
    again = cli("compare", tmp_path / "out.jsonl", "--json").json
    assert [one["candidate"]["name"] for one in again] == ["candidate", "baseline"]
    assert again[0]["baseline"]["name"] == "rerun"
    assert "Exploratory: only 5 of" in again[0]["notices"][0]


def test_a_run_with_no_answer_claims_nothing(cli, model_server):
    model_server.respond = lambda call: Fail(401)
    assert cli("run", "support-intents", "openai:a", "openai:b", "--limit", 5).code == 2
    for name in ("md", "html", "junit"):
        assert not re.search(r"\bholds\b", report(cli, name).partition("What the terms mean")[0])
    assert re.search(
        r"- once the key has access, `tui-regress resume [\w-]+` finishes", report(cli, "md")
    )


def test_a_decision_and_its_override_are_shown(cli, tmp_path):
    cli("compare", *counted(tmp_path, {"x": (1, 9, 0, 0)}))
    cli("decide", "latest", "go", "--by", "platform team", "--override", "retires on Monday")
    for name in ("md", "html"):
        assert "platform team decided go" in report(cli, name)
        assert "override: retires on Monday" in report(cli, name)


def test_a_price_date_is_stated(cli):
    make_run(Shape(5))
    for name in ("text", "md", "html"):
        assert "prices of 2027-03-01" in report(cli, name, "latest", "--price-date", "1 March 2027")
    assert "YYYY-MM-DD" in cli("report", "latest", "--price-date", "01/02/2027").err


def test_a_key_in_an_imported_answer_reaches_no_report(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "fake-key-7Q2X")
    file = results(tmp_path / "a.jsonl", {"a": [{"error": "401: bad key fake-key-7Q2X"}]})
    cli("compare", file, file)
    assert "${OPENAI_API_KEY}" in report(cli, "html")
    assert not any("fake-key-7Q2X" in report(cli, name) for name in FORMATS)


def test_bad_destinations_and_formats_lose_nothing(cli, tmp_path):
    run = make_run(Shape(5))
    assert "did you mean 'html'" in cli("report", "latest", "-f", "hmtl").err
    assert "no report format 'pdf'" in cli("report", "latest", "-o", tmp_path / "a.pdf").err
    assert "also an input" in cli("report", "latest", "-f", "md", "-o", run).err
    assert "cannot write" in cli("report", "latest", "-o", tmp_path).err
    assert cli("report", "latest", "--json", "-f", "md").code == 2
    assert cli("report", run).code == 0


def test_a_reader_that_leaves_early_changes_no_exit_code(tmp_path):
    files = counted(tmp_path, {"all": (200, 0, 0, 0)})
    for words in (["compare", *files, "--json"], ["report", "--format", "csv"]):
        command = [sys.executable, "-m", "tui_regress", *words]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.close()
            assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_text_report_has_the_classes_that_did_not_fit_the_screen(cli, tmp_path):
    names = [f"class-{number:02}" for number in range(30)]
    screen = cli("compare", *counted(tmp_path, dict.fromkeys(names, (2, 1, 0, 0)))).out
    report = cli("report", "latest").out
    assert not all(name in screen for name in names)
    assert all(name in report for name in names)


def test_a_fence_that_a_check_removes_is_still_shown(cli, tmp_path):
    fenced = '```json\n{"qty": 2}\n```'
    write_lines(tmp_path / "cases.jsonl", [{"id": "a", "input": "q"}])
    plain = write_lines(tmp_path / "plain.jsonl", [{"id": "a", "output": '{"qty": 2}'}])
    inside = write_lines(tmp_path / "fenced.jsonl", [{"id": "a", "output": fenced}])
    for allowed, passed in (("false", 0), ("true", 1)):
        checks = f'[[checks]]\ntype = "is-json"\nallow_fence = {allowed}\n'
        (tmp_path / "suite.toml").write_text(f'cases = "cases.jsonl"\n{checks}')
        for role, sides in (("baseline", (inside, plain)), ("candidate", (plain, inside))):
            found = cli("run", tmp_path, *(f"recorded:{side}" for side in sides), "--json").json
            assert found[role]["passed"] == passed
        page = cli("report", "latest", "--format", "html").out
        assert "```json" in re.sub(r"<[^>]+>", "", page)
