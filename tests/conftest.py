import functools
import gc
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support.browser import browser_page, chromium  # noqa: F401
from tests.support.model_server import ModelServer
from tests.support.warm_python import REAL_PYTHON, warm_python
from tui_regress.cli.app import LazyCommands
from tui_regress.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis would draw on the constants of whichever modules are loaded, so its examples would
# depend on the tests that ran before, and reading those modules takes seconds.
providers._get_local_constants = lambda: providers._local_constants
# With every library loaded, the default rate of collection takes a sixth of the tests' time.
gc.set_threshold(100_000)

SHARED = Path(__file__).resolve().parents[2] / "shared"
PROVIDER_VARIABLES = (
    "ANTHROPIC_", "OPENAI_", "AZURE_", "AWS_", "GEMINI_", "GOOGLE_", "OPENROUTER_", "OLLAMA_",
    "CLOUD_ML_", "GITHUB_",
)  # fmt: skip
CLOSED_PORT = "http://127.0.0.1:9"


def pytest_configure(config):
    """Run files cost a fifth as much to write in memory, where there is room for them."""
    config.addinivalue_line("markers", "fresh_python: its processes start a new interpreter")
    config.addinivalue_line("markers", "lagging: a run may say that the machine lagged")
    memory = Path("/dev/shm")
    if os.access(memory, os.W_OK) and shutil.disk_usage(memory).free > 4 * 2**30:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(memory))


@pytest.fixture(scope="session", autouse=True)
def commands_built_once():
    """A real process builds its command once. The tests would do so for each call."""
    build = LazyCommands.get_command
    built = functools.cache(lambda name: build(None, None, name))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LazyCommands, "get_command", lambda group, context, name: built(name))
        yield


@pytest.fixture(scope="session")
def warm_python_path():
    with warm_python() as path:
        yield path


@pytest.fixture(autouse=True)
def python(request, warm_python_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(REAL_PYTHON).parent), prepend=os.pathsep)
    if not request.node.get_closest_marker("fresh_python"):
        monkeypatch.setattr(sys, "executable", warm_python_path)


@pytest.fixture(autouse=True)
def unhurried(request, monkeypatch):
    """A busy machine would earn a run notices that it lagged or slept, and lose it timings."""
    if not request.node.get_closest_marker("lagging"):
        monkeypatch.setattr("tui_regress.run.lag.LagMeter.notice", lambda meter: None)
    monkeypatch.setattr("tui_regress.calls.sleep_watch.SHORTEST_SLEEP_SECONDS", 600)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty home and working folder, no real key, and clients that only reach loopback."""
    monkeypatch.chdir(tmp_path_factory.mktemp("work"))
    for name in list(os.environ):
        if name.startswith(PROVIDER_VARIABLES) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{CLOSED_PORT}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", CLOSED_PORT)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("TUI_REGRESS_HOME", str(folder))
    return folder


@pytest.fixture
def shared():
    """Third-party data sets and result files, which are read in place and never committed."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the folder of public test data is not beside this checkout")
    return SHARED


@pytest.fixture
def model_server(home, monkeypatch):
    """A stand-in for the model APIs, with both SDKs' variables pointing at it."""
    with ModelServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run the real command line in this process: `cli("runs", "--json").json`."""

    def call(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as leaving:
            main([str(arg) for arg in args])
        out, err = capsys.readouterr()
        assert "Traceback" not in err, err
        return Finished(leaving.value.code or 0, out, err)

    return call
