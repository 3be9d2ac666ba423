"""Send the demo app made-up users. A third of them write in capitals."""

import argparse
import json
import random
import time
from collections import Counter
from pathlib import Path

import httpx


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8401)
    parser.add_argument("--users", type=int, default=2000)
    parser.add_argument("--rate", type=float, default=100, help="users a second")
    options = parser.parse_args()
    cases = Path(__file__).with_name("cases.jsonl").read_text(encoding="utf-8").splitlines()
    tickets = [json.loads(line)["input"] for line in cases]
    rng, served = random.Random(0), Counter()
    with httpx.Client(base_url=f"http://127.0.0.1:{options.port}", trust_env=False) as app:
        for number in range(1, options.users + 1):
            text = rng.choice(tickets)
            ticket = {"user": f"user-{number}", "text": text if number % 3 else text.upper()}
            served[app.post("/classify", json=ticket).raise_for_status().json()["model"]] += 1
            if number % 200 == 0:
                print(f"users {number - 199} to {number}: {dict(sorted(served.items()))}")
                served.clear()
            time.sleep(1 / options.rate)


if __name__ == "__main__":
    main()
