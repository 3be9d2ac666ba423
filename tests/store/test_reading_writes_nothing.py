"""Only a command that changes a run writes to its file, or migrates it."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from tests.support.driver import driving
from tui_regress import api
from tui_regress.exposure import expose
from tui_regress.records import Explanation
from tui_regress.report.registry import FORMATS
from tui_regress.review.review import open_review
from tui_regress.serve.app import build_app
from tui_regress.store import notes
from tui_regress.store.listing import list_runs
from tui_regress.store.runfile import RunFile
from tui_regress.store.schema import FORMAT
from tui_regress.tui import routes

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parents[1] / "fixtures"
ID = "20261226-0730-shop"
READING = [
    *(f"report latest --format {name}" for name in FORMATS),
    "report latest --revision 1",
    "runs",
    "log",
    "history .",
    "explain latest",
    "rollout status",
    "stop latest",
    "decide latest no-go --by example --log decisions.toml",
]
REFUSED = [
    "decide latest go-with-conditions --by example",
    "explain latest t1 --kind noise --note x",
]
ON_A_READ_ONLY_DISK = """
from tui_regress.cli.main import main
codes = []
for command in ("report latest", "explain latest t2 --kind noise --note x", "regrade latest"):
    try:
        main(command.split())
    except SystemExit as leaving:
        codes.append(leaving.code or 0)
assert codes == [0, 0, 2], codes
"""


@pytest.fixture
def shop(home, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "format-1", tmp_path / "shop"))
    Path("suite.toml.stored").rename("suite.toml")
    (home / "runs").mkdir()
    return Path(shutil.move("run.sqlite", home / "runs" / f"{ID}.sqlite"))


@pytest.fixture(params=["format 1", "format 2", "killed"])
def untouched(request, shop, tmp_path):
    if request.param == "format 2":
        shutil.copy(FIXTURES / "format-2" / "run.sqlite", shop)
    if request.param == "killed":
        live = Path(shutil.copy(shop, tmp_path / "live.sqlite"))
        with RunFile(live) as run:
            run.add_notice("This is only in the journal.")
            shutil.copy(f"{live}-wal", f"{shop}-wal")
    before = shop.read_bytes()
    yield shop
    assert shop.read_bytes() == before
    assert Path(f"{shop}-wal").exists() == (request.param == "killed")


def test_by_commands_the_library_or_the_site(cli, untouched):
    for command in READING:
        assert cli(*command.split()).code == 0, command
    for command in REFUSED:
        assert cli(*command.split()).code == 2, command
    assert "billing" in api.open_run().report("html")
    with TestClient(build_app(expose(), Path()), base_url="http://127.0.0.1") as site:
        assert site.get("/api/runs").json()[0]["candidates"][0]["lost"] == 3
        assert site.get(f"/runs/{ID}").status_code == 200


def test_by_a_resume_that_has_nothing_to_do(cli, shop):
    before = shop.read_bytes()
    assert "finished already" in cli("resume", "latest").err
    assert shop.read_bytes() == before


def test_by_reading_cases_in_the_app(shop):
    async def read_a_case():
        async with driving(lambda app: routes.open_run(app, shop)) as driver:
            review = driver.app.screen.review
            await routes.case(driver.app, [review], review, [7], 0, None)
            await driver.sees("t7")

    before = shop.read_bytes()
    asyncio.run(read_a_case())
    assert shop.read_bytes() == before
    with open_review(shop) as review:
        assert review.case(7).read


def test_a_note_migrates_the_file_and_takes_the_read_marks_along(cli, shop, monkeypatch, tmp_path):
    with open_review(shop) as review:
        review.mark_read(7)
    cli("explain", "latest", "t2", "--kind", "noise", "--note", "flaky")
    assert next(list_runs()).headlines[0]["lost"] == 3
    monkeypatch.setenv("TUI_REGRESS_HOME", str(tmp_path / "a colleague"))
    with open_review(shop) as review:
        assert (review.run.format, review.case(7).read) == (FORMAT, True)
        assert list(notes.explanations(review.run, 1)) == [0, 2]


@pytest.mark.parametrize("change", ["note", "label"])
def test_a_stored_verdict_is_not_listed_once_its_grounds_have_changed(cli, shop, change):
    cli("run", ".", "old", "new")
    newest = next(list_runs())
    assert newest.headlines
    if change == "label":
        Path("labels.jsonl").write_text("")
    else:
        with RunFile(newest.path) as run:
            notes.explain(run, 1, [0], Explanation("noise", "flaky"))
    assert next(list_runs()).headlines == []
    assert cli("runs", "--json").json[0]["candidates"][0]["lost"] == 3


@pytest.mark.fresh_python
def test_a_run_on_a_read_only_disk_opens(untouched):
    folder = untouched.parent
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("this system cannot mount a folder for one process")
    script = f"""mount --bind -o ro {folder} {folder} && ! touch {folder}/x &&
        {sys.executable} -c "$0" """
    command = ["unshare", "-rm", "sh", "-c", script, ON_A_READ_ONLY_DISK]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "3 lost" in done.stdout) == (0, True), done.stderr
    assert "cannot work on the run here: Read-only" in done.stderr
    assert ("only in the journal" in done.stdout) == Path(f"{untouched}-wal").exists()


def test_an_older_run_is_worked_out_for_the_list_only_once(cli, shop, monkeypatch):
    first = cli("runs", "--json").json
    monkeypatch.delattr("tui_regress.review.review.Review.headline")
    assert (cli("runs", "--json").json, first[0]["candidates"][0]["lost"]) == (first, 3)
