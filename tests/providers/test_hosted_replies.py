"""Bodies that hosted APIs really sent, each beside a separately written reading of it."""

import gzip
import json

import pytest

from tests.support.model_server import Raw

MODELS = {"chat": "openai:m", "responses": "openai-responses:m", "messages": "anthropic:m"}


@pytest.mark.slow
def test_every_recorded_reply_is_read_right(shared, model_server, tmp_path, cli):
    def command(*args):
        done = cli(*args)
        assert done.code == 0, done.err
        return done.out

    with gzip.open(shared / "data" / "hosted-replies" / "replies.jsonl.gz") as lines:
        rows = [json.loads(line) for line in lines]
    by_api = {api: [row for row in rows if row["api"] == api] for api in MODELS}

    def row_for(api, case):
        return by_api[api][int(case) % len(by_api[api])]

    model_server.respond = lambda call: Raw(row_for(call.api, call.prompt)["body"].encode())
    cases = range(max(map(len, by_api.values())))
    (tmp_path / "cases.csv").write_text("id,input\n" + "".join(f"{n},{n}\n" for n in cases))
    (tmp_path / "suite.toml").write_text(
        'cases = "cases.csv"\nchecks = [{ type = "regex", value = "^" }]'
    )
    command("run", tmp_path, *MODELS.values(), "--retries", 0)
    api_of, read = {model: api for api, model in MODELS.items()}, set()
    for line in command("report", "latest", "--format", "jsonl").split("\n")[:-1]:
        result = json.loads(line)
        row, (sample,) = row_for(api_of[result["model"]], result["id"]), result["samples"]
        assert "error" not in sample, sample
        calls = [step for step in sample.get("steps", ()) if step["kind"] == "tool_call"]
        got = {
            "text": sample.get("output", ""),
            "tool_calls": [[step["name"], step.get("arguments", {})] for step in calls],
            "input_tokens": sample.get("input_tokens"),
            "output_tokens": sample.get("output_tokens"),
        }
        assert got == {name: row[name] for name in got}, row["host"]
        read.add(id(row))
    assert len(read) == len(rows) == 222
