import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.json_lines import write_lines
from tui_regress.decisions.logfile import to_toml

pytestmark = pytest.mark.slow

SCALARS = st.text(max_size=40) | st.integers(-9, 9) | st.booleans() | st.dates()
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner)
)
ROWS = st.lists(st.dictionaries(st.text(max_size=3), VALUES, max_size=3), min_size=3, max_size=6)


@given(st.dictionaries(st.text(max_size=3), VALUES | ROWS, max_size=4))
def test_any_entry_reads_back_the_same(entry):
    assert tomllib.loads(to_toml(entry)) == {"decision": [entry]}


def test_each_of_77_classes_takes_one_line(cli, tmp_path, home):
    for side in ("old", "new"):
        rows = (
            {"id": f"c{n}", "class": f"intent_{n % 77}", "samples": [side == "old" or n % 3 > 0]}
            for n in range(308)
        )
        write_lines(tmp_path / f"{side}.jsonl", rows)
    cli("compare", tmp_path / "old.jsonl", tmp_path / "new.jsonl")
    cli("explain", "latest", "--group", 1, "--kind", "must-fix", "--note", "wrong team")
    printed = cli("decide", "latest", "no-go", "--by", "ann", "--json").json
    text = (home / "decisions.toml").read_text()
    (entry,) = tomllib.loads(text)["decision"]
    assert len(entry["classes"]) == 77
    assert json.loads(json.dumps(entry["classes"])) == printed["classes"]
    assert len(entry["explanations"][0]["cases"]) == 103
    assert len(text.splitlines()) < 77 + 100
