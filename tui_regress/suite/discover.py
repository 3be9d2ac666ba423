"""Find suites by name or on disk. It validates nothing, so the home screen opens quickly."""

import os
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tui_regress import home
from tui_regress.errors import UserError, did_you_mean

SUITE_FILE = "suite.toml"
SEARCH_DEPTH = 4
MAX_FOLDERS_SEARCHED = 2000
MAX_SUITE_BYTES = 1_000_000
DATA_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".xlsx", ".yaml", ".yml")
_SKIPPED_FOLDERS = {"node_modules", "venv", "site-packages", "__pycache__", "target", "dist"}


@dataclass(frozen=True)
class FoundSuite:
    name: str
    path: Path
    description: str = ""


def default_name(path: Path) -> str:
    return path.absolute().parent.name if path.name == SUITE_FILE else path.stem


def is_packaged(path: Path) -> bool:
    return path.resolve().is_relative_to(home.samples_dir())


def refuse_packaged(path: Path) -> None:
    if is_packaged(path):
        name = next(iter(path.resolve().relative_to(home.samples_dir()).parts), "NAME")
        raise UserError(
            f"a packaged sample cannot be changed; `tui-regress init --from {name}` makes a copy"
        )


def companion_folder(suite_path: Path | None) -> Path:
    """Where a suite's decisions and labels go: beside it, or in the home when it has no place."""
    if suite_path is None or not suite_path.exists() or is_packaged(suite_path):
        return home.data_dir()
    return suite_path.parent


def find_suite(given: str | Path) -> Path:
    """The TOML file for a path, a folder that holds `suite.toml`, or a sample's name."""
    path = Path(given).expanduser()
    if path.suffix.lower() in DATA_SUFFIXES:
        raise UserError("this is not a suite; `tui-regress init --from FILE` makes one of it", path)
    for candidate in (path, path / SUITE_FILE):
        if os.path.isfile(candidate):  # noqa: PTH113 (Path.is_file raises on over-long names)
            return candidate
    samples = {found.name: found.path for found in packaged_suites()}
    if str(given) in samples:
        return samples[str(given)]
    if os.path.isdir(path):  # noqa: PTH112
        raise UserError(f"this folder has no {SUITE_FILE}; `tui-regress init` writes one", path)
    hint = did_you_mean(str(given), samples) or f"; the samples are {', '.join(samples)}"
    raise UserError(f"no such file, folder or sample{hint}", path)


def peek(path: Path) -> FoundSuite | None:
    """The file as a suite, if it looks like one. A broken `suite.toml` is still listed."""
    try:
        with path.open("rb") as file:
            values = tomllib.loads(file.read(MAX_SUITE_BYTES).decode("utf-8-sig"))
    except OSError:
        return None
    except (ValueError, RecursionError):
        values = {}
    if "cases" not in values and path.name != SUITE_FILE:
        return None
    name = str(values.get("name") or default_name(path))
    return FoundSuite(name, path.absolute(), str(values.get("description", "")))


def packaged_suites() -> list[FoundSuite]:
    paths = sorted(home.samples_dir().glob(f"*/{SUITE_FILE}"), reverse=True)
    return [found for path in paths if (found := peek(path))]


def _toml_files(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in islice(os.walk(root), MAX_FOLDERS_SEARCHED):
        too_deep = len(Path(folder).relative_to(root).parts) >= SEARCH_DEPTH
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not (too_deep or name.startswith(".") or name in _SKIPPED_FOLDERS)
        )
        paths = (Path(folder, name) for name in sorted(names) if name.endswith(".toml"))
        yield from (path for path in paths if path.is_file())


def suites_under(root: Path) -> list[FoundSuite]:
    return [found for path in _toml_files(root) if not is_packaged(path) and (found := peek(path))]
