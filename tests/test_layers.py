"""Which part of the package may import which, and that each class name means one thing."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import tui_regress

PACKAGE = Path(tui_regress.__file__).parent
# A part may import those on earlier lines.
LAYERS = [
    {"errors", "garbage", "home", "keys", "periodic", "records"},
    {"text", "exposure"},
    {"files"},
    {"checks", "scrub", "stats"},
    {"suite"},
    {"providers"},
    {"logs", "compare"},
    {"store"},
    {"authoring", "calls"},
    {"judge"},
    {"trial"},
    {"review"},
    {"run"},
    {"present"},
    {"interchange", "decisions"},
    {"shadow", "rollout"},
    {"report"},
    {"serve"},
    {"api"},
    {"__init__"},
    {"tui"},
    {"cli"},
    {"__main__"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


def part_of(module):
    return module.split(".")[1]


def imports_in(tree, modules):
    """Wherever they stand: in a function or under `TYPE_CHECKING` too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"line {node.lineno} has a relative import"
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in modules else node.module


def cycle_in(imports):
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return error.args[1]
    return None


@pytest.fixture(scope="module")
def trees():
    return {module_name(path): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}


@pytest.fixture(scope="module")
def imports(trees):
    return {module: set(imports_in(tree, trees)) for module, tree in trees.items()}


def test_every_part_has_a_layer_and_is_described(trees):
    assert {part_of(module) for module in trees} == set(LEVEL)
    page = (PACKAGE.parent / "docs" / "architecture.md").read_text(encoding="utf-8")
    public = (part for part in LEVEL if not part.startswith("__"))
    assert [
        part for part in public if f"`{part}/`" not in page and f"`{part}.py`" not in page
    ] == []


def test_a_part_imports_only_from_the_layers_below_it(imports):
    upward = [
        f"{module} imports {target}"
        for module, targets in imports.items()
        for target in targets
        if target.startswith("tui_regress.")
        and part_of(target) != part_of(module)
        and LEVEL[part_of(target)] >= max(LEVEL[part_of(module)], 1)
    ]
    assert upward == []


def test_no_modules_import_each_other(imports):
    assert cycle_in(imports) is None


@pytest.mark.parametrize(
    "source", ["import b", "def late():\n from b import c", "if TYPE_CHECKING:\n from b import c"]
)
def test_a_cycle_is_found_wherever_its_import_stands(source):
    imports = {"a": set(imports_in(ast.parse(source), {"a", "b"})), "b": {"a"}}
    assert set(cycle_in(imports)) == {"a", "b"}


def test_no_class_name_is_defined_twice(trees):
    places = defaultdict(list)
    for module, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(module)
    assert {name: modules for name, modules in places.items() if len(modules) > 1} == {}


def libraries_of(targets):
    return {target.partition(".")[0] for target in targets}


@pytest.mark.parametrize(
    ("library", "allowed"),
    [
        ("textual", {"tui"}),
        ("typer", {"cli"}),
        ("openai", {"providers"}),
        ("anthropic", {"providers"}),
    ],
)
def test_a_library_stays_in_its_part(imports, library, allowed):
    users = (module for module, targets in imports.items() if library in libraries_of(targets))
    assert set(map(part_of, users)) == allowed


def test_only_the_store_speaks_sql():
    query = re.compile(
        r"\.(db|scalar|retire)\b|sqlite3|\b(SELECT|PRAGMA|INSERT INTO|DELETE FROM) [^=]"
    )
    outside = [path for path in PACKAGE.rglob("*.py") if path.parent != PACKAGE / "store"]
    assert [path.name for path in outside if query.search(path.read_text(encoding="utf-8"))] == []


def test_the_statistics_do_no_input_or_output(imports):
    for module, targets in imports.items():
        if part_of(module) in ("stats", "compare"):
            forbidden = {"os", "pathlib", "sqlite3", "subprocess", "socket", "httpx"}
            assert not libraries_of(targets) & forbidden, module


SLOW_TO_IMPORT = {"numpy", "scipy", "openai", "anthropic", "aiohttp"}


@pytest.mark.parametrize(
    ("module", "too_heavy"),
    [
        ("tui_regress.cli.app", SLOW_TO_IMPORT | {"textual", "rich", "pydantic"}),
        ("tui_regress.tui.app", SLOW_TO_IMPORT | {"pydantic"}),
        ("tui_regress.tui.screens.opening", SLOW_TO_IMPORT | {"tui_regress.run.engine"}),
        ("tui_regress.tui.screens.opening", {"tui_regress.logs", "tui_regress.rollout", "tomlkit"}),
        ("tui_regress.cli.run", {"tui_regress.logs", "tui_regress.scrub", "rapidfuzz"}),
        ("tui_regress.tui.screens.review", SLOW_TO_IMPORT),
        ("tui_regress.cli.review", SLOW_TO_IMPORT),
        ("tui_regress.cli.rollout", SLOW_TO_IMPORT | {"textual"}),
        ("tui_regress.cli.run", SLOW_TO_IMPORT | {"textual"}),
        ("tui_regress.compare.figures", {"scipy"}),
    ],
)
@pytest.mark.slow
def test_starting_up_imports_nothing_heavy(module, too_heavy):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert module in loaded
    assert not too_heavy & set(loaded)
