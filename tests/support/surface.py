"""Describe all that a user's scripts and fingers can depend on, as short facts.

Run as a script, it prints the description of whichever `tui_regress` is installed.
"""

import csv
import inspect
import io
import json
import os
import pkgutil
import re
import shutil
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

import typer
import uvicorn
import yaml
from starlette.testclient import TestClient
from textual.binding import Binding
from textual.screen import Screen

import tui_regress.tui
from tests.support.model_server import ModelServer, Raw
from tui_regress.cli.app import app
from tui_regress.cli.main import main

SHOP = Path(__file__).parents[1] / "fixtures" / "format-1"
ASSISTANT = SHOP.with_name("release-0.2.0")
PUBLIC_MODULES = ("tui_regress", "tui_regress.api", "tui_regress.rollout.picker")
SHARED_BASES = ("Page", "RunPage", "RunActions", "Dialog")
"""Their keys are listed with each screen that inherits them."""

# Each is run with --json, in this order, in a copy of the released shop.
JSON_COMMANDS = """\
doctor .
plan .
plan --cases 100
init fresh
init logged --from log.jsonl --yes
cases sample log.jsonl -o drawn.jsonl --size 4
cases scrub log.jsonl -o scrubbed.jsonl
cases add logged --input Why? --expected Because --id added
cases edit logged added --hard
cases check .
cases freeze .
models list openai
models check . openai:gpt-test
run . old new --dry-run
run . old new --shard 1/2
run . old new --shard 2/2
merge SHARDS
run . old new --noise-floor
stop latest
resume latest --errors
resume run.sqlite --detach
regrade latest
explain latest
explain latest t0 --kind noise --note chance
explain latest t0 --kind bad-case --note unclear
explain latest t0 --kind must-fix --note wrong
explain latest t0 --kind accepted --note fine
report latest
calibrate . --no-calls
calibrate latest --no-calls
calibrate judged.jsonl
history .
runs
decide latest no-go --by example --dry-run
decide latest go --by example --override urgent --dry-run
decide latest go-with-conditions --by example --override urgent --condition fix --owner a --due 2w
rollout plan latest --flag flag.json --on-rollback exit
rollout advance latest --to 25%
rollout status latest
rollout checklist latest
rollout resolve 1 latest
canary log.jsonl --flag flag.json --once
rollout rollback latest
rollout rollback --flag unplanned.json
log
shadow . openai:old openai:new --from log.jsonl --once --allow-cross-provider
compare results.jsonl results.jsonl
""".splitlines()
# And these in a copy of the assistant, which has what 0.2.0 added.
ASSISTANT_COMMANDS = """\
report run.sqlite
report pull-request.sqlite
calibrate run.sqlite --no-calls
prompt diff run.sqlite
settle run.sqlite --dry-run
settle run.sqlite --samples 2
trial log.jsonl new --suite . --dry-run
trial log.jsonl old --suite .
review latest --export sheet.csv
review trial.sqlite --save-suite saved
decide trial.sqlite no-go --by example --dry-run
prompt apply run.sqlite --yes
models add . small openai:small
models judge . small
""".splitlines()


def printed(*words):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), suppress(SystemExit):
        main(list(words))
    return out.getvalue() or json.dumps({f"printed nothing: {err.getvalue()}": None})


def key_paths(value, above=""):
    if isinstance(value, dict):
        for name, item in value.items():
            key = re.sub(r"^\d{8}-\d{4}-.*", "RUN", name)
            yield f"{above}.{key}"
            yield from key_paths(item, f"{above}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{above}[]")


def xml_paths(element, above=""):
    here = f"{above}/{element.tag}"
    yield from (here, *(f"{here}@{name}" for name in element.attrib))
    for child in element:
        yield from xml_paths(child, here)


def commands(command=None, name="tui-regress"):
    command = command or typer.main.get_command(app)
    context = typer.Context(
        command, help_option_names=app.info.context_settings["help_option_names"]
    )
    facts, place = [], 0
    for parameter in command.get_params(context):
        if parameter.param_type_name == "argument":
            place += 1
            names, usage = [f"argument {place}"], ""
        else:
            names = [*parameter.opts, *parameter.secondary_opts]
            usage, _ = parameter.get_help_record(context) or ("", "")
        choices = re.findall(r"[\w-]+(?=\|)|(?<=\|)[\w-]+", usage)
        for spelling in names:
            facts.append(spelling + " (no value)" * getattr(parameter, "is_flag", False))
            facts += [f"{spelling} = {choice}" for choice in choices]
        if parameter.multiple or parameter.nargs < 0:
            facts.append(f"{names[0]} repeats")
        if parameter.required:
            facts.append(f"requires {max(names, key=len)}")
    found = {name: facts}
    for word in command.list_commands(context) if hasattr(command, "list_commands") else ():
        found |= commands(command.get_command(context, word), f"{name} {word}")
    return found


def signature_facts(function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values(), 1):
        if parameter.kind is not parameter.POSITIONAL_ONLY:
            yield f"{parameter.name} by name"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{parameter.name} in place {place}"
        if parameter.default is parameter.empty:
            yield f"requires {parameter.name}"
        else:
            yield f"{parameter.name} = {parameter.default!r}"


def python_names():
    found = {}
    for module in map(import_module, PUBLIC_MODULES):
        found[module.__name__] = list(module.__all__)
        for name in module.__all__:
            if inspect.isfunction(value := getattr(module, name)):
                found[f"{module.__name__}.{name}"] = list(signature_facts(value))
    found["tui_regress"] += [name for name in ["__version__"] if hasattr(tui_regress, name)]
    result = tui_regress.Result
    members = [*dir(result), *(field.name for field in fields(result))]
    found["Result"] = [name for name in members if not name.startswith("_")]
    for name, method in inspect.getmembers(result, inspect.isfunction):
        if not name.startswith("_"):
            found[f"Result.{name}"] = list(signature_facts(method))
    found["UserError"] = [*signature_facts(tui_regress.UserError), *vars(tui_regress.UserError(""))]
    return found


def action():
    source = Path(tui_regress.__file__).parents[1] / "action.yml"
    described = yaml.safe_load(source.read_text(encoding="utf-8"))
    inputs = described["inputs"].items()
    return {
        "inputs": [f"{name} = {given.get('default', '')}" for name, given in inputs]
        + [f"requires {name}" for name, given in inputs if given.get("required")],
        "outputs": list(described["outputs"]),
    }


def app_keys():
    """Each screen and tab by its class's name, wherever that lives, with inherited keys."""
    found = {}
    for listed in pkgutil.walk_packages(tui_regress.tui.__path__, "tui_regress.tui."):
        for name, widget in inspect.getmembers(import_module(listed.name), inspect.isclass):
            actions = {
                binding.key: binding.action
                for base in reversed(widget.__mro__)
                if base.__module__.startswith("tui_regress.")
                for binding in Binding.make_bindings(vars(base).get("BINDINGS", ()))
            }
            if actions and name not in SHARED_BASES:
                is_place = issubclass(widget, Screen) or name.endswith("View")
                facts = found.setdefault(name if is_place else "lists and fields", [])
                facts += [f"{key} does {action}" for key, action in actions.items()]
    return found


def settings():
    schema = json.loads(printed("cases", "schema"))

    def paths(node, above):
        if not isinstance(node, dict):
            return
        if "$ref" in node:
            yield from paths(schema["definitions"][node["$ref"].rpartition("/")[2]], above)
        for choice in node.get("enum", [node["const"]] if "const" in node else []):
            yield f"{above} = {choice}"
        for name, child in node.get("properties", {}).items():
            yield f"{above}.{name}"
            yield from paths(child, f"{above}.{name}")
        yield from paths(node.get("additionalProperties"), f"{above}.*")
        yield from paths(node.get("items"), f"{above}[]")
        for part in [*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())]:
            if "if" in part:
                check = part["if"]["properties"]["type"]["enum"][0]
                yield from paths(part["then"], f"{above}({check})")
            else:
                yield from paths(part, above)

    return {"suite.toml": list(paths(schema, ""))}


def write_inputs():
    # Some keys come with one verdict only, so the shop's few errors must not decide it.
    stored = Path("suite.toml.stored").read_text()
    Path("suite.toml").write_text(stored.replace("[gate]", "[gate]\nmax_error_rate = 0.5"))
    shutil.copy("model-flag.json", "unplanned.json")
    rows = {
        "log.jsonl": lambda n: {
            "user": f"u{n}", "model": ["old", "new"][n % 2], "class": "billing", "plan": "a",
            "input": f"Write to a{n}@example.com", "output": "Team: billing",
        },
        "results.jsonl": lambda n: {"id": f"t{n}", "failure_class": "a", "samples": [n > 1]},
        "judged.jsonl": lambda n: {
            "id": f"t{n}", "input": f"{n}?", "a": "yes", "b": "no",
            "label": "ab"[n % 2], "judge": "ab"[n % 3 % 2], "judge_swapped": "ab"[n % 2],
        },
    }  # fmt: skip
    for name, row in rows.items():
        Path(name).write_text("".join(json.dumps(row(n)) + "\n" for n in range(6)))


def reports(run):
    def report(name):
        return printed("report", run, "--format", name)

    header = next(csv.reader(report("csv").lstrip("\ufeff").splitlines()))
    return {
        "report formats": [
            name for name in ("text", "md", "html") if not report(name).startswith("{")
        ],
        "report as json": list(key_paths(json.loads(report("json")))),
        "report as jsonl": list(key_paths([*map(json.loads, report("jsonl").splitlines())])),
        "report as csv": [f"column {place} is {name}" for place, name in enumerate(header, 1)],
        "report as junit": list(xml_paths(ElementTree.fromstring(report("junit")))),
    }


def routes():
    with patch.object(uvicorn.Server, "run", autospec=True) as serving:
        printed("serve", "--port", "0")
    site = serving.call_args.args[0].config.app
    found = {"serve": []}
    for route in site.routes:
        names = ["", *(f"?{parameter.alias}" for parameter in route.dependant.query_params)]
        found["serve"] += [f"{verb} {route.path}{name}" for verb in route.methods for name in names]
    client = TestClient(site, base_url="http://127.0.0.1")
    for path in ("/api/runs", "/api/runs/latest", "/api/decisions"):
        found[f"GET {path}"] = list(key_paths(client.get(path).json()))
    return found


def outputs():
    found, shards, shop = {}, [], ""
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(shutil.copytree(SHOP, Path(scratch) / "shop")),
        ModelServer() as server,
        patch.dict(os.environ, server.env | {"TUI_REGRESS_HOME": f"{scratch}/home"}),
    ):
        write_inputs()
        listing = Raw({"data": [{"id": "gpt-test", "object": "model"}], "has_more": False})
        server.services.append(lambda method, call, content: listing if method == "GET" else None)
        for command in JSON_COMMANDS:
            value = json.loads(
                printed(*command.replace("SHARDS", " ".join(shards)).split(), "--json")
            )
            shards += [value["run"]] if "--shard" in command else []
            shop = value["run"] if command == "regrade latest" else shop
            found[f"{command} --json"] = list(key_paths(value))
        found |= reports(shop) | routes()
        with chdir(shutil.copytree(ASSISTANT, Path(scratch) / "assistant")):
            Path("suite.toml.stored").rename("suite.toml")
            for command in ASSISTANT_COMMANDS:
                value = json.loads(printed(*command.split(), "--json"))
                found[f"{command} --json"] = list(key_paths(value))
        return found


PARTS = (commands, python_names, action, app_keys, settings, outputs)

if __name__ == "__main__":
    described = {part.__name__: part() for part in PARTS}
    for subjects in described.values():
        subjects |= {subject: sorted(set(facts)) for subject, facts in subjects.items()}
    print(json.dumps(described).replace('], "', '],\n"'))
