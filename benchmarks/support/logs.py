"""Seeded logs of any length."""

import json
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

CLASSES = 77

_WORDS = ("card", "payment", "my", "was", "not", "transfer", "why", "refund", "today", "account")
_SYSTEM = "You route the messages of a bank's customers. Reply with the name of the intent alone."


def plain_rows(lines: int) -> Iterator[dict]:
    """Classes follow Zipf's law, and a fifth of the lines repeat a common request."""
    rng = random.Random(0)
    weights = [1 / (rank + 1) for rank in range(CLASSES)]
    for number, intent in enumerate(rng.choices(range(CLASSES), weights, k=lines)):
        text = f"{' '.join(rng.choices(_WORDS, k=30))} ({number})"
        yield {
            "time": 1_790_000_000 + number,
            "intent": f"intent-{intent}",
            "user_message": text if rng.random() > 0.2 else f"help {intent} {number % 20}",
            "response": " ".join(rng.choices(_WORDS, k=40)),
            "latency_ms": rng.randint(200, 3000),
        }


def api_calls(lines: int) -> Iterator[dict]:
    """Request and response bodies of Chat Completions, as a gateway logs them."""
    rng = random.Random(0)
    for number in range(lines):
        text = f"{' '.join(rng.choices(_WORDS, k=20))} ({number})"
        messages = [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": text}]
        said = {"role": "assistant", "content": f"intent-{rng.randrange(CLASSES)}"}
        response = {
            "id": f"chatcmpl-{number:024x}",
            "object": "chat.completion",
            "created": 1_790_000_000 + number,
            "model": "old",
            "choices": [{"index": 0, "message": said, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 52, "completion_tokens": 4, "total_tokens": 56},
        }
        request = {"model": "old", "messages": messages, "temperature": 0, "max_tokens": 20}
        yield {"request": request, "response": response, "latency_ms": rng.randint(200, 900)}


def write_log(path: Path, rows: Iterable[dict]) -> Path:
    with path.open("w", encoding="utf-8") as log:
        log.writelines(json.dumps(row) + "\n" for row in rows)
    return path
