import pytest

from tests.support.json_lines import write_lines

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src="http://127.0.0.1:9/x" onerror=alert(2)>',
    "</td></table></details><style>*{display:none}</style>",
    "=2+3",
    "\t@SUM(A1)",
    "a | b\n| c | `d` [link](http://127.0.0.1:9) @team #12",
    "[/oops] [bold]x \x1b[2J \x00 \u202e ]]>",
    "naïve 東京 🙂 \ud83d {{ 7 * 7 }}",
]


@pytest.fixture
def hostile_run(cli, tmp_path):
    """A lost case for each hostile text, which is its id, class, input, answer and reason too."""

    def rows(passed):
        for text in HOSTILE:
            sample = {
                "passed": passed,
                "output": text * (2 - passed),
                "reason": text,
                "cause": text,
            }
            fields = {"id": text, "failure_class": text, "input": text, "model": HOSTILE[passed]}
            yield fields | {"topic": HOSTILE[len(text) % 2], "samples": [sample]}

    old, new = (write_lines(tmp_path / f"{passed}.jsonl", rows(passed)) for passed in (True, False))
    run = cli("compare", old, new, "--json").json["run"]
    noted = cli("explain", run, "--group", 1, "--kind", "accepted", "--note", HOSTILE[1])
    assert noted.code == 0, noted.err
    return run
