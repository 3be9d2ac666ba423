import pytest

from tests.decisions.support import GO, run_suite


@pytest.fixture
def decided(cli, tmp_path, monkeypatch):
    """The working folder holds a suite with a recorded go. This is the run's id."""
    monkeypatch.chdir(tmp_path)
    run = run_suite(cli, tmp_path, **GO, old="retires_on = 2099-01-01")
    assert cli("decide", run, "go", "--by", "kim").code == 0
    return run
