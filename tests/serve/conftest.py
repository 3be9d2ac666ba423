import socket
import threading

import httpx
import pytest
import uvicorn

from tests.decisions.support import NO_GO, run_suite
from tui_regress.exposure import TOKEN_VARIABLE, expose
from tui_regress.serve.app import build_app

TOKEN = "a-token-of-24-characters"
MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def run(cli, tmp_path):
    run = run_suite(cli, tmp_path, **NO_GO)
    cli("decide", run, "go", "--by", MARKUP, "--override", "it retires")
    cli("rollout", "plan", "--flag", tmp_path / "flag.json", "--why", MARKUP)
    return run


@pytest.fixture
def log():
    """What `--log` names."""


@pytest.fixture
def port(tmp_path, monkeypatch, log):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    app = build_app(expose(max_request_bytes=1024, reads_authorization=True), tmp_path, log)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


@pytest.fixture
def client(port):
    headers = {"authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120) as client:
        yield client
