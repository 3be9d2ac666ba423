"""Real runs on recorded answers, for the tests of decisions and of what follows them."""

import json
import tomllib

from tests.support.json_lines import write_lines

NO_GO = {"cases": 300, "lost": 28, "gained": 10}
INCONCLUSIVE = {"cases": 300, "lost": 4, "gained": 2}
GO = {"cases": 200, "lost": 0, "gained": 0}


def write_suite(folder, *, cases, lost, gained, name="bot", old="", extra=""):
    """`old` is added to the baseline's settings, and `extra` to the end of the file."""
    folder.mkdir(exist_ok=True)
    ids = [f"c{n}" for n in range(cases)]
    rows = [
        {"id": i, "class": "ab"[n % 2], "input": i, "expected": "yes"} for n, i in enumerate(ids)
    ]
    write_lines(folder / "cases.jsonl", rows)
    for side, failing, ms in ("old", ids[lost : lost + gained], 100), ("new", ids[:lost], 120):
        answers = ({"id": i, "output": "no" if i in failing else "yes"} for i in ids)
        meter = {"latency_ms": ms, "cost_usd": 0.001}
        write_lines(folder / f"{side}.jsonl", (answer | meter for answer in answers))
    (folder / "suite.toml").write_text(
        f"""name = {json.dumps(name)}
cases = "cases.jsonl"
[models.old]
id = "recorded:old.jsonl"
{old}
[models.new]
id = "recorded:new.jsonl"
[[checks]]
type = "equals"
[gate]
agreed_by = "platform team"
{extra}
""",
        encoding="utf-8",
    )
    return folder


def run_suite(cli, folder, **shape):
    """The id of a finished run."""
    return cli("run", write_suite(folder, **shape), "old", "new", "--json").json["run"]


def logged(folder):
    return tomllib.loads((folder / "decisions.toml").read_text(encoding="utf-8-sig"))
