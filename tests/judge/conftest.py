import pytest

from tests.judge.support import fair


@pytest.fixture
def judge(model_server):
    model_server.respond = fair
    return model_server


@pytest.fixture
def run(cli, tmp_path):
    return lambda *options: cli("run", tmp_path, "old", "new", "--json", "--retries", 0, *options)
