"""Where runs, the cache and settings live. Callers create the folders they write to."""

import os
from pathlib import Path

import platformdirs

APP = "tui-regress"


def _override() -> Path | None:
    folder = os.environ.get("TUI_REGRESS_HOME")
    return Path(folder).expanduser().absolute() if folder else None


def data_dir() -> Path:
    return _override() or platformdirs.user_data_path(APP)


def runs_dir() -> Path:
    return data_dir() / "runs"


def cache_dir() -> Path:
    home = _override()
    return home / "cache" if home else platformdirs.user_cache_path(APP)


def settings_dir() -> Path:
    return _override() or platformdirs.user_config_path(APP)


def samples_dir() -> Path:
    """The packaged samples: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    installed = package / "sample_suites"
    return installed if installed.is_dir() else package.parent / "sample_suites"
