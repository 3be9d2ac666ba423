import json
import subprocess
import sys

import pytest

from tui_regress.errors import UserError
from tui_regress.rollout.flag import read_flag, write_flag
from tui_regress.rollout.picker import bucket, pick_model

FLAG = {"format": 1, "baseline": "old", "candidate": "new", "share": 0.25, "salt": "s"}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "flag.json").write_text(json.dumps(FLAG | {"team": "search"}))
    return tmp_path / "flag.json"


def on_candidate(path):
    return {user for user in range(2000) if pick_model(path, user, "fallback") == "new"}


def test_users_stay_put_and_a_larger_share_only_adds(path):
    quarter = on_candidate(path)
    assert 440 < len(quarter) < 560
    write_flag(path, read_flag(path).moved_to(0.05, internal=False))
    assert set() < on_candidate(path) < quarter
    assert json.loads(path.read_text())["team"] == "search"


def test_the_documented_hash():
    # printf 'spring:user-42' | sha256sum
    assert bucket("spring", "user-42") == 0xAD433FBC / 2**32


@pytest.mark.parametrize(
    ("share", "internal", "staff", "anonymous"),
    [
        (0, False, "old", "old"),
        (0, True, "new", "old"),
        (0.99, True, "new", "old"),
        (1, False, "new", "new"),
    ],
)
def test_staff_go_first_and_anonymous_users_last(path, share, internal, staff, anonymous):
    write_flag(path, read_flag(path).moved_to(share, internal=internal))
    assert pick_model(path, "kim", "fallback", internal=True) == staff
    assert pick_model(path, None, "fallback") == anonymous


@pytest.mark.parametrize(
    "broken",
    [
        "",
        '{"format": 1, "share',
        "[]",
        "[" * 60_000,
        *(
            json.dumps(FLAG | change)
            for change in [
                {"share": 25},
                {"share": "1"},
                {"share": True},
                {"share": float("nan")},
                {"candidate": ""},
                {"salt": None},
                {"format": 2},
            ]
        ),
    ],
    ids=range(11),
)
def test_a_broken_flag_means_the_baseline_and_a_message(path, broken):
    path.write_text(broken)
    assert {pick_model(path, user, "fallback") for user in range(20)} == {"fallback"}
    with pytest.raises(UserError, match=r"flag\.json"):
        read_flag(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_flag_saved_on_windows_is_read(path, encoding):
    path.write_text(json.dumps(FLAG | {"share": 1}), encoding=encoding)
    assert pick_model(path, "kim", "fallback") == read_flag(path).candidate == "new"


def test_the_picker_needs_only_the_standard_library(tmp_path):
    code = (
        "import sys; before = set(sys.modules)\n"
        "from tui_regress.rollout.picker import pick_model\n"
        "added = {name.partition('.')[0] for name in sys.modules.keys() - before}\n"
        "print(*added - sys.stdlib_module_names, pick_model('missing', 'kim', 'old'))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path)
    assert printed.split() == ["tui_regress", "old"]
