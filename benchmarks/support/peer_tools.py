"""How each tool is given the same job, and how its own account of the job is read.

The job is to send each prompt to the models `a` and `b`, and check that the answer equals it.
Caches, retries and progress displays are off, and each tool stores its results as it usually does.
"""

import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol

from benchmarks.support.fixed_delay import HOST

STDOUT = "stdout"
"""The file, in the job's folder, that holds what the tool printed."""


@dataclass(frozen=True)
class Job:
    folder: Path
    cases: int
    in_flight: int
    port: int

    @property
    def environment(self) -> dict[str, str]:
        """No key or setting of the user's, and the server as the proxy for every other host."""
        server = f"http://{HOST}:{self.port}"
        proxies = {"http_proxy": server, "https_proxy": server, "no_proxy": HOST}
        return {
            **proxies,
            **{name.upper(): value for name, value in proxies.items()},
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(self.folder.parent),
            "OPENAI_API_KEY": "unused",
            "OPENAI_BASE_URL": f"{server}/v1",
        }

    def write_cases(self, header: str) -> None:
        rows = [",".join([f"k{n:05}"] * len(header.split(","))) for n in range(self.cases)]
        (self.folder / "cases.csv").write_text("\n".join([header, *rows, ""]))


class Reported(NamedTuple):
    passed: int
    p50_ms: float
    p95_ms: float


def _reported(passing_latencies_ms: list[float]) -> Reported:
    if len(passing_latencies_ms) < 2:
        raise SystemExit(f"only {len(passing_latencies_ms)} of the answers passed")
    cuts = statistics.quantiles(passing_latencies_ms, n=100, method="inclusive")
    return Reported(len(passing_latencies_ms), cuts[49], cuts[94])


class Tool(Protocol):
    environment: ClassVar[dict[str, str]] = {}
    spare_calls: ClassVar[int] = 0

    def prepare(self, job: Job) -> list:
        """Write the job's files, and return the command that runs it."""

    def read(self, job: Job) -> Reported: ...


class BareClient(Tool):
    """It checks nothing, so every answer that arrives counts as passed."""

    environment: ClassVar = {"PYTHONPATH": str(Path(__file__).parents[2])}

    def prepare(self, job: Job) -> list:
        program = (
            "import asyncio; from benchmarks.support.fixed_delay import bare_latencies_ms; "
            f"print(asyncio.run(bare_latencies_ms({job.port}, {2 * job.cases}, {job.in_flight})))"
        )
        return [sys.executable, "-c", program]

    def read(self, job: Job) -> Reported:
        return _reported(json.loads((job.folder / STDOUT).read_bytes()))


@dataclass
class TuiRegress(Tool):
    command: list
    # The preflight, which tries each model before the run starts.
    spare_calls: ClassVar = 8

    def prepare(self, job: Job) -> list:
        job.write_cases("id,input,expected")
        (job.folder / "suite.toml").write_text('cases = "cases.csv"\n[[checks]]\ntype = "equals"\n')
        options = ["--concurrency", str(job.in_flight), "--json"]
        return [*self.command, "run", "suite.toml", "openai:a", "openai:b", *options]

    def read(self, job: Job) -> Reported:
        """A verdict has each side's latencies. These are the slower side's."""
        verdict = json.loads((job.folder / STDOUT).read_bytes())
        sides = verdict["baseline"], verdict["candidate"]
        p50, p95 = (max(side["latency_ms"][name] for side in sides) for name in ("p50", "p95"))
        return Reported(sum(side["passed"] for side in sides), p50, p95)


@dataclass
class Promptfoo(Tool):
    command: list
    environment: ClassVar = {
        f"PROMPTFOO_DISABLE_{feature}": "1"
        for feature in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
    }

    def prepare(self, job: Job) -> list:
        job.write_cases("input,__expected")
        providers = [{"id": f"openai:chat:{model}", "config": {"maxRetries": 0}} for model in "ab"]
        config = {"prompts": ["{{input}}"], "providers": providers, "tests": "file://cases.csv"}
        (job.folder / "config.json").write_text(json.dumps(config))
        options = ["--config", "config.json", "--output", "results.json"]
        options += ["--no-cache", "--no-share", "--no-progress-bar", "--no-table"]
        return [*self.command, "eval", "--max-concurrency", str(job.in_flight), *options]

    def read(self, job: Job) -> Reported:
        answers = json.loads((job.folder / "results.json").read_bytes())["results"]["results"]
        return _reported([answer["latencyMs"] for answer in answers if answer["success"]])


_INSPECT_TASK = """
from inspect_ai import Task, dataset, scorer, task

@task
def echo():
    return Task(dataset.csv_dataset("cases.csv"), scorer=scorer.match("exact", ignore_case=False))
"""


@dataclass
class Inspect(Tool):
    command: list

    def prepare(self, job: Job) -> list:
        job.write_cases("input,target")
        (job.folder / "task.py").write_text(_INSPECT_TASK)
        options = ["--model", "openai/a,openai/b", "-M", "responses_api=false"]
        # Its limit is per model, and it runs one model at a time unless told otherwise.
        options += ["--max-connections", str(job.in_flight // 2), "--max-tasks", "2"]
        options += ["--max-retries", "0", "--display", "none", "--log-dir", "logs"]
        return [*self.command, "eval", "task.py", *options]

    def read(self, job: Job) -> Reported:
        latencies = []
        for log in (job.folder / "logs").glob("*.eval"):
            dump = subprocess.check_output([*self.command, "log", "dump", log], env=job.environment)
            for sample in json.loads(dump)["samples"]:
                if not sample.get("error") and sample["scores"]["match"]["value"] == "C":
                    latencies.append(sample["output"]["time"] * 1000)
        return _reported(latencies)
