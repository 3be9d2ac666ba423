from tests.support.json_lines import write_lines

SUITE = """cases = "cases.jsonl"
[models.old]
id = "recorded:old.jsonl"
[models.new]
id = "recorded:new.jsonl"
[models.other]
id = "recorded:./new.jsonl"
[[checks]]
type = "contains"
[gate]
tolerance = 0.5
"""

CASES = 30


def record_answers(folder, wrong, name="new"):
    """`wrong` has the answers that are not right, by the case's number."""
    rows = ({"id": f"c{n}", "output": wrong.get(n, "right")} for n in range(CASES))
    write_lines(folder / f"{name}.jsonl", rows)


def write_suite(folder, wrong=None, asks="question"):
    folder.mkdir(parents=True, exist_ok=True)
    cases = ({"id": f"c{n}", "input": f"{asks} {n}", "expected": "right"} for n in range(CASES))
    write_lines(folder / "cases.jsonl", cases)
    record_answers(folder, {}, "old")
    record_answers(folder, {0: "no", 1: "nope"} if wrong is None else wrong)
    (folder / "suite.toml").write_text(SUITE)
