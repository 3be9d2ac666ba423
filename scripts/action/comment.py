"""The Action's comment step: keep one comment on the pull request up to date.

A comment that cannot be written is a warning, since only the verdict may fail the job.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

PAGE_SIZE = 100


def comments(github: httpx.Client, url: str) -> Iterator[dict[str, Any]]:
    page = 1
    while True:
        reply = github.get(url, params={"per_page": PAGE_SIZE, "page": page})
        yield from (found := reply.raise_for_status().json())
        if len(found) < PAGE_SIZE:
            return
        page += 1


def post(github: httpx.Client, number: int, marker: str, body: str) -> None:
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    # A personal token has a user. A workflow's own token has none, and writes as a bot.
    whoami = github.get("/user")
    login = whoami.json()["login"] if whoami.is_success else None
    for comment in comments(github, f"{issues}/{number}/comments"):
        author = comment["user"] or {}
        ours = author.get("login") == login if login else author.get("type") == "Bot"
        if ours and (comment["body"] or "").startswith(marker):
            github.patch(
                f"{issues}/comments/{comment['id']}", json={"body": body}
            ).raise_for_status()
            return
    github.post(f"{issues}/{number}/comments", json={"body": body}).raise_for_status()


def main() -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if not (pull := event.get("pull_request")):
        return
    marker = f"<!-- tui-regress:{quote(os.environ['INPUT_NAME'], safe='')} -->"
    report = Path(os.environ["FOLDER"], "report.md").read_text(encoding="utf-8")
    links = [f"At commit {pull['head']['sha']}."]
    if artifact := os.environ.get("ARTIFACT_URL"):
        links.append(f"[Download the HTML report and the run file]({artifact}).")
        links.append("Unzip them, and `tui-regress open *.sqlite` shows every case.")
    token = os.environ["INPUT_GITHUB_TOKEN"].strip()
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
    try:
        with httpx.Client(
            base_url=os.environ["GITHUB_API_URL"], headers=headers, timeout=30
        ) as api:
            post(api, pull["number"], marker, f"{marker}\n{report}\n{' '.join(links)}\n")
    except httpx.HTTPError as error:
        refused = isinstance(error, httpx.HTTPStatusError) and error.response.status_code
        print(
            f"::warning title=tui-regress::The comment was not written "
            f"({f'HTTP {refused}' if refused else type(error).__name__}). It needs "
            "`pull-requests: write`, which a fork's pull request never has. "
            "The report is in the job summary."
        )


if __name__ == "__main__":
    main()
