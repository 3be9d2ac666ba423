"""Whatever was written against the release keeps working: additions pass, removals fail."""

import json
from pathlib import Path

import pytest

from tests.support import surface
from tui_regress import __version__

RELEASES = {
    path.stem: json.loads(path.read_text())
    for path in sorted((Path(__file__).parent / "fixtures").glob("surface-*.json"))
}


def breaks(released, today):
    """What has gone, and what a caller must now give that it did not have to."""
    found = [f"{subject} is gone" for subject in released if subject not in today]
    for subject in released.keys() & today.keys():
        before, now = set(released[subject]), set(today[subject])
        lost = [fact for fact in before - now if not fact.startswith("requires ")]
        demanded = [fact for fact in now - before if fact.startswith("requires ")]
        found += [f"{subject} has lost {fact}" for fact in lost]
        found += [f"{subject} now {fact}" for fact in demanded]
    return sorted(found)


@pytest.mark.parametrize("part", surface.PARTS, ids=lambda part: part.__name__)
def test_the_released_surface_is_kept(part):
    today = part()
    found = [
        f"{release}: {broken}"
        for release, released in RELEASES.items()
        for broken in breaks(released[part.__name__], today)
    ]
    assert not found, "\n".join(found)


def test_this_version_has_a_record():
    assert {"surface-0.1.0", f"surface-{__version__}"} <= RELEASES.keys()


@pytest.mark.parametrize("released", RELEASES.values(), ids=RELEASES)
def test_every_released_command_with_json_has_its_keys_recorded(released):
    for command, facts in released["commands"].items():
        words = command.removeprefix("tui-regress ") + " "
        if "--json (no value)" in facts and words != "cases schema ":
            assert any(run.startswith(words) for run in released["outputs"]), command


def test_an_addition_passes_and_a_removal_a_rename_or_a_new_demand_fails():
    released = {"run": ["--limit", "requires --by"], "log": []}
    assert breaks(released, {"run": ["--limit", "--new"], "log": [], "trial": ["requires x"]}) == []
    assert breaks(released, {"run": ["--cap", "requires --cap"]}) == [
        "log is gone",
        "run has lost --limit",
        "run now requires --cap",
    ]
