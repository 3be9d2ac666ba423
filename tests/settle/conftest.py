"""A priced suite whose models are on the loopback server. Case `c7` asks and expects `q7`."""

from collections import Counter
from pathlib import Path

import pytest

from tests.support.json_lines import write_lines

SETTINGS = """\
cases = "cases.jsonl"
{top}
[params]
max_tokens = 10
[models.old]
id = "openai:old"
price = {{ input = 100, output = 100 }}
[models.new]
id = "openai:new"
price = {{ input = 100, output = 100 }}
[[checks]]
type = "equals"
[gate]
tolerance = 0.2
{gate}
"""


def cases(*numbers, **more):
    return [{"id": f"c{n}", "input": f"q{n}", "expected": f"q{n}"} | more for n in range(*numbers)]


class Shop:
    def __init__(self, cli, server):
        self.cli, self.server = cli, server

    def write(self, rows, top="", gate=""):
        write_lines(Path("cases.jsonl"), rows)
        Path("suite.toml").write_text(SETTINGS.format(top=top, gate=gate))

    def run(self, *options, rows=None, models=("old", "new"), **settings):
        """Six cases that all pass cannot rule out a drop of 20 points."""
        self.write(rows or cases(6), **settings)
        found = self.cli("run", ".", *models, *options, "--json").json
        self.server.calls.clear()
        return found

    def settle(self, *options, run="latest"):
        return self.cli("settle", run, *options, "--json")

    @property
    def asked(self):
        return Counter((call.model, call.prompt) for call in self.server.calls)


@pytest.fixture
def shop(cli, model_server):
    return Shop(cli, model_server)


@pytest.fixture
def log():
    rows = [{"input": f"real {n}", "output": f"real {n}"} for n in range(60)]
    return write_lines(Path("log.jsonl"), rows)
