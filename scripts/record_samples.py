"""Record a sample suite's answers from OpenAI-compatible servers that each serve one model.

    python scripts/record_samples.py sample_suites/support-intents \\
        baseline=http://127.0.0.1:18080/v1 candidate=http://127.0.0.1:18081/v1

Each side's file is replaced whole, once every case has its answer.
"""

import argparse
import json
import time
import tomllib
from pathlib import Path
from typing import Any

from openai import OpenAI

from tui_regress.records import Case
from tui_regress.suite.schema import SuiteSpec
from tui_regress.suite.sides import render_prompt

STOP_REASONS = {"stop": "end", "length": "length"}


def ask(client: OpenAI, request: dict[str, Any]) -> dict[str, Any]:
    answer: dict[str, Any] = {"output": ""}
    started = time.perf_counter()
    for chunk in client.chat.completions.create(
        stream=True, stream_options={"include_usage": True}, **request
    ):
        for choice in chunk.choices:
            if choice.delta.content:
                answer["output"] += choice.delta.content
                answer.setdefault("ttft_ms", round((time.perf_counter() - started) * 1000))
            if choice.finish_reason:
                answer["stop"] = STOP_REASONS[choice.finish_reason]
        if chunk.usage:
            answer["input_tokens"] = chunk.usage.prompt_tokens
            answer["output_tokens"] = chunk.usage.completion_tokens
    return answer | {"latency_ms": round((time.perf_counter() - started) * 1000)}


def record(folder: Path, side: str, base_url: str) -> None:
    suite = SuiteSpec.model_validate(tomllib.loads((folder / "suite.toml").read_text("utf-8")))
    model = suite.models[side]
    prompt = suite.prompt.model_copy(update=model.prompt.model_dump(exclude_none=True))
    client = OpenAI(base_url=base_url, api_key="unused", max_retries=0)
    request = {"model": client.models.list().data[0].id} | suite.params | model.params
    if suite.response_schema:
        schema = {"name": "answer", "schema": suite.response_schema}
        request["response_format"] = {"type": "json_schema", "json_schema": schema}
    lines = []
    for case in map(json.loads, (folder / "cases.jsonl").read_text("utf-8").splitlines()):
        system, messages = render_prompt(prompt, Case.from_row(case))
        if system:
            messages.insert(0, {"role": "system", "content": system})
        answer = {"id": case["id"]} | ask(client, request | {"messages": messages})
        lines.append(json.dumps(answer, ensure_ascii=False) + "\n")
        print(side, lines[-1], end="", flush=True)
    (folder / model.id.removeprefix("recorded:")).write_text("".join(lines), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the sample's folder")
    parser.add_argument("sides", nargs="+", metavar="SIDE=BASE_URL", help="a name from [models]")
    arguments = parser.parse_args()
    for pair in arguments.sides:
        side, _, base_url = pair.partition("=")
        record(arguments.folder, side, base_url)


if __name__ == "__main__":
    main()
