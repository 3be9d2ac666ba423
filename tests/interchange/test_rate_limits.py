"""A rate limit that was stored as an error says nothing about the model."""

import pytest

from tests.support.json_lines import write_lines


def compared(cli, error, wrong=0):
    samples = [{"error": error}] * 30 + [False] * wrong + [True] * (70 - wrong)
    old = write_lines("old.jsonl", ({"id": f"c{n}", "samples": [True]} for n in range(100)))
    new = write_lines("new.jsonl", ({"id": f"c{n}", "samples": [s]} for n, s in enumerate(samples)))
    return cli("compare", old, new, "--json").json


@pytest.mark.parametrize(
    "error",
    [
        "HTTP 429: slow down",
        "429",
        "rate limit",
        "RateLimitError: try again",
        "You exceeded your current quota",
        "HTTP 400: Your credit balance is too low",
    ],
)
def test_rate_limits_never_block(cli, error):
    found = compared(cli, error)
    assert found["verdict"] == "incomplete"
    assert "30 of the candidate's calls met a rate limit" in found["reasons"][0]


def test_other_errors_still_block_and_so_do_wrong_answers_among_rate_limits(cli):
    assert compared(cli, "HTTP 500: request 4290 failed")["verdict"] == "no-go"
    assert compared(cli, "HTTP 429", wrong=20)["verdict"] == "no-go"
