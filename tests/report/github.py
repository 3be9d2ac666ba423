"""A loopback stand-in for GitHub: its comments API, and a runner for the Action's steps."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import yaml

from tests.support.model_server import LoopbackServer

ROOT = Path(__file__).resolve().parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
TOKEN = "stand-in-token-51"
BOT = {"login": "github-actions[bot]", "type": "Bot"}


class _Api(BaseHTTPRequestHandler):
    def _answer(self):
        url, comments = urlsplit(self.path), self.server.comments
        sent = json.loads(self.rfile.read(int(self.headers["content-length"] or 0)) or "{}")
        route = self.command, url.path.removeprefix("/repos/acme/shop/issues")
        if self.headers["authorization"] != f"Bearer {TOKEN}":
            return 401, {}
        if url.path == "/user" or (self.server.read_only and self.command != "GET"):
            return 403, {}
        if route == ("GET", "/7/comments"):
            page, size = (int(parse_qs(url.query)[name][0]) for name in ("page", "per_page"))
            return 200, comments[(page - 1) * size : page * size]
        if route == ("POST", "/7/comments"):
            comments.append({"id": len(comments), "user": BOT} | sent)
            return 201, {}
        if route[0] == "PATCH" and (found := re.fullmatch(r"/comments/(\d+)", route[1])):
            comments[int(found[1])] |= sent
            return 200, {}
        return 404, {}

    def do_GET(self):
        status, value = self._answer()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass


@dataclass
class Job:
    code: int = 0
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)


def _evaluate(expression, context):
    """As much of GitHub's expression language as action.yml uses."""
    terms = []
    for term in expression.split("&&"):
        name, operator, literal = re.fullmatch(r"\s*(\S+)(?: ([=!]=) '(.*)')?\s*", term).groups()
        value = True if name == "always()" else context.get(name, "")
        terms.append(value if operator is None else (value == literal) == (operator == "=="))
    return terms[0] if len(terms) == 1 else all(terms)


def _filled(text, context):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: _evaluate(found[1], context), str(text))


class GitHub(LoopbackServer):
    def __init__(self, folder):
        super().__init__(_Api)
        self.comments, self.read_only = [], False
        self.event = {"pull_request": {"number": 7, "head": {"sha": "abc1234"}}}
        self.workspace, self.temp, self.artifacts = (folder / n for n in ("work", "temp", "kept"))
        self.caches = folder / "caches"
        self.workspace.mkdir()
        self.temp.mkdir()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def _use(self, step, context):
        settings = {name: _filled(value, context) for name, value in step["with"].items()}
        if step["uses"].startswith("actions/setup-python@"):
            return {"python-path": sys.executable}
        if step["uses"].startswith("actions/cache/save@"):
            shutil.copytree(settings["path"], self.caches / settings["key"])
            return {}
        if step["uses"].startswith("actions/cache/restore@"):
            shutil.rmtree(settings["path"], ignore_errors=True)  # Each job has a new machine.
            if saved := list(self.caches.glob(settings["restore-keys"] + "*")):
                shutil.copytree(max(saved, key=lambda one: one.stat().st_ctime), settings["path"])
            return {}
        assert step["uses"].startswith("actions/upload-artifact@")
        shutil.rmtree(self.artifacts / settings["name"], ignore_errors=True)
        shutil.copytree(settings["path"], self.artifacts / settings["name"])
        return {"artifact-url": f"http://127.0.0.1/artifacts/{settings['name']}"}

    def _shell(self, step, context, job):
        files = {name: self.temp / name for name in ("OUTPUT", "STEP_SUMMARY", "EVENT_PATH")}
        for name, file in files.items():
            file.write_text(json.dumps(self.event) if name == "EVENT_PATH" else "")
        env = {name: value for name, value in os.environ.items() if name != "TUI_REGRESS_HOME"}
        env |= {f"GITHUB_{name}": str(file) for name, file in files.items()}
        env |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}",
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": self.url,
        }
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.workspace,
            env=env | {name: _filled(value, context) for name, value in step["env"].items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert "Traceback" not in done.stdout, done.stdout
        job.code, job.log = done.returncode, job.log + done.stdout
        job.summary += files["STEP_SUMMARY"].read_text(encoding="utf-8")
        return dict(line.split("=", 1) for line in files["OUTPUT"].read_text().splitlines())

    def run(self, **inputs):
        """Installing needs a package index, so by default the steps use the tests' own Python."""
        given = {"install": "false"} | {k.replace("_", "-"): v for k, v in inputs.items()}
        assert given.keys() <= ACTION["inputs"].keys()
        context, job = {"github.token": TOKEN}, Job()
        for name, declared in ACTION["inputs"].items():
            context[f"inputs.{name}"] = given.get(
                name, _filled(declared.get("default", ""), context)
            )
        for step in ACTION["runs"]["steps"]:
            condition = step.get("if", "github.token")
            if _evaluate(condition, context) and (job.code == 0 or "always()" in condition):
                made = (
                    self._use(step, context) if "uses" in step else self._shell(step, context, job)
                )
                context |= {f"steps.{step.get('id')}.outputs.{k}": v for k, v in made.items()}
        job.outputs = {
            name: _filled(one["value"], context) for name, one in ACTION["outputs"].items()
        }
        return job
