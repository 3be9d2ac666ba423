import pytest

from tui_regress.cli.app import COMMANDS


@pytest.fixture(autouse=True)
def narrow(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_the_most_used_commands_come_first_and_each_command_once(cli):
    lines = cli("--help").out.splitlines()
    assert next(line for line in lines if line.endswith(":")) == "Most used:"
    for name in (name for group in COMMANDS.values() for name in group):
        assert sum(line.startswith(f"  {name} ") for line in lines) == 1


@pytest.mark.parametrize("name", COMMANDS["Most used"])
def test_their_own_help_fits_80_columns(cli, name):
    assert 40 < max(map(len, cli(name, "--help").out.splitlines())) <= 80
