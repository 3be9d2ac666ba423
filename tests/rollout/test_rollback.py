"""Each step of a rollback is tried whatever else failed, by the command and by the canary."""

import errno
import json
import os
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from tests.decisions.support import logged
from tests.support.json_lines import write_lines
from tui_regress.rollout.canary.monitor import CanaryMonitor
from tui_regress.rollout.picker import pick_model

pytestmark = pytest.mark.slow

FLAG, LOG, PUBLISHED = Path("model-flag.json"), Path("decisions.toml"), Path("published.json")
DAMAGE = {
    "a conflict": lambda text: text + "<<<<<<< HEAD\n# mine\n=======\n# theirs\n>>>>>>> main\n",
    "a plan on one side": lambda text: (
        text.replace("[[rollout]]", "<<<<<<< HEAD\n=======\n[[rollout]]", 1) + ">>>>>>> main\n"
    ),
    "a typo in the decision": lambda text: text.replace('by = "kim"', "by = kim", 1),
    "a bad event": lambda text: text + '[[rollout]]\naction = "pause"\n',
    "a newer entry": lambda text: text + "[[decision]]\nformat = 9\n",
}


@pytest.fixture(params=["rollback", "canary"])
def roll_back(request, cli, decided, monkeypatch):
    """Takes what goes wrong, which for the canary happens while it is watching."""
    cli("rollout", "plan", "--on-rollback", f'cp "$TUI_REGRESS_FLAG" {PUBLISHED}')
    cli("rollout", "advance", "--to", "25")
    rows = [{"user": n, "model": "old" if n % 4 else "new", "error": not n % 4} for n in range(400)]
    write_lines(Path("app.jsonl"), rows)

    def by_command(mishap):
        mishap()
        done = cli("rollout", "rollback", "--flag", FLAG, "--json")
        assert done.code == (2 if done.json["problems"] else 0)
        return done

    def by_canary(mishap):
        poll = CanaryMonitor.poll
        monkeypatch.setattr(CanaryMonitor, "poll", lambda *a, **k: (mishap(), poll(*a, **k))[1])
        done = cli("canary", "app.jsonl", "--once", "--json")
        assert done.code == 1
        return done

    by_command.is_canary, by_canary.is_canary = False, True
    return by_command if request.param == "rollback" else by_canary


def share(path):
    return json.loads(path.read_text())["share"]


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_plans_command_runs_from_a_damaged_log(roll_back, damage):
    damaged = DAMAGE[damage](LOG.read_text())
    done = roll_back(lambda: LOG.write_text(damaged))
    assert (share(FLAG), share(PUBLISHED), done.json["rolled_back"]) == (0, 0, True)
    assert "not in the log" in done.err
    assert LOG.read_text() == damaged


def test_a_log_that_has_lost_its_plan_is_never_a_silent_success(roll_back):
    done = roll_back(lambda: LOG.write_text("<<<<<<< HEAD\n"))
    assert share(FLAG) == 0
    # The canary remembers the plan that it started with.
    assert done.json["rolled_back"] == PUBLISHED.exists() == roll_back.is_canary
    assert roll_back.is_canary or "no rollback command was run" in done.err


def test_on_a_full_disk_the_flag_is_overwritten_and_the_command_runs(roll_back, monkeypatch):
    def fill_the_disk():
        monkeypatch.setattr(Path, "replace", no_space)
        monkeypatch.setattr(FileLock, "acquire", no_space)
        monkeypatch.setattr(tempfile, "TemporaryFile", no_space)

    done = roll_back(fill_the_disk)
    assert {pick_model(PUBLISHED, user, "broken") for user in range(50)} == {"old"}
    assert done.json["rolled_back"]
    assert "not in the log" in done.err


def test_a_flag_that_cannot_be_set_back_is_said_and_logged(roll_back, cli, tmp_path):
    newer = FLAG.read_text().replace('"format": 1', '"format": 9')
    done = roll_back(lambda: FLAG.write_text(newer))
    assert (done.json["rolled_back"], FLAG.read_text(), PUBLISHED.exists()) == (False, newer, True)
    assert "the flag was NOT set back" in done.err
    assert "is back on the baseline" not in done.err
    assert "format 9" in logged(tmp_path)["rollout"][-1]["flag_failed"]
    rows = {row["key"]: row["status"] for row in cli("rollout", "checklist", "--json").json}
    assert rows["rehearsal"] == "failed"
