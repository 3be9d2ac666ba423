"""Load a function that the user names as `module:function`. Only a run or a regrade calls this."""

import importlib
import importlib.util
import sys
import threading
from collections.abc import Callable
from functools import cache, reduce
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from tui_regress.errors import UserError, did_you_mean
from tui_regress.keys import redact

_importing = threading.RLock()


def split_target(target: str) -> tuple[str, str]:
    module, _, function = target.rpartition(":")
    if not module or not all(part.isidentifier() for part in function.split(".")):
        raise UserError(f"{target!r} must name a function as module:function")
    return module, function


def _load_file(path: Path) -> ModuleType:
    # Named after its path: two suites may each have a `checks.py`, or a `json.py`.
    name = f"{path.stem}_{sha256(bytes(path)).hexdigest()[:8]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _import(name: str, folders: list[Path]) -> ModuleType:
    sys.path.extend(str(folder) for folder in folders if str(folder) not in sys.path)
    importlib.invalidate_caches()
    for folder in folders:
        path = folder / (name if name.endswith(".py") else f"{name}.py")
        if path.is_file():
            return _load_file(path.resolve())
    return importlib.import_module(name)


@cache
def _load(target: str, folders: tuple[Path, ...]) -> Callable[..., Any]:
    module_name, function_name = split_target(target)
    try:
        with _importing:
            module = _import(module_name, list(folders))
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(
            f"{error.name}."
        ):
            places = " or ".join(dict.fromkeys(map(str, folders)))
            raise UserError(f"there is no module {module_name!r} in {places}") from None
        fault = redact(f"{type(error).__name__}: {error}")
        raise UserError(f"importing {module_name!r} failed with {fault}") from None
    try:
        function: Any = reduce(getattr, function_name.split("."), module)
    except AttributeError:
        hint = did_you_mean(function_name, (name for name in vars(module) if name[0] != "_"))
        raise UserError(f"{module_name!r} has no function {function_name!r}{hint}") from None
    if not callable(function):
        raise UserError(f"{target!r} is not a function")
    found: Callable[..., Any] = function
    return found


def load_function(target: str, folder: Path | None) -> Callable[..., Any]:
    """Look beside the suite, then in the working directory, then among installed packages."""
    return _load(target, (folder.absolute(), Path.cwd()) if folder else (Path.cwd(),))
