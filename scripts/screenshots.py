"""Take the manual's pictures by driving the app on the packaged samples: `make docs`."""

import asyncio
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import resvg_py

from tests.support.driver import Driver, driving
from tui_regress.calls.options import RunOptions
from tui_regress.files.loose import loose_json
from tui_regress.run.control import execute
from tui_regress.run.prepare import prepare, sides_for
from tui_regress.run.trial.prepare import TrialOptions, prepare_trial
from tui_regress.run.trial.sample import SAMPLE_CANDIDATE, SAMPLE_LOG
from tui_regress.suite.load import load_suite
from tui_regress.tui import routes

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "images"
# The sample, the terminal's size, and the keys that lead from its results to the picture.
PICTURES = {
    "results": ("support-intents", (150, 30), []),
    "causes": ("invoice-extraction", (100, 26), ["2"]),
    "label": ("grounded-answers", (100, 22), ["l"]),
}
REVIEWS_BEFORE_THE_PICTURE = 12
FONT = "DejaVu Sans Mono"
ABSOLUTE_PATH = re.compile(r"(?<![\w.~/])/[\w.-]+/\S*")


def run_sample(name: str) -> Path:
    suite = load_suite(name)
    path = prepare(suite, sides_for(suite, "baseline", "candidate"), RunOptions()).create()
    execute(path)
    return path


def try_sample() -> Path:
    path = prepare_trial(SAMPLE_LOG, SAMPLE_CANDIDATE, RunOptions(), TrialOptions()).create()
    execute(path)
    return path


def right_review_key(driver: Driver) -> str:
    """The sample log's requests are the cases of a suite, which knows the right answers."""
    item = driver.app.screen.blind.item
    case = next(case for case in load_suite("invoice-extraction").cases if case.id == item.case.id)
    a, b = (loose_json(answer) == case.expected for answer in item.answers)
    return "1" if a else "2" if b else "4"


async def screen_as_png(driver: Driver) -> bytes:
    text = await driver.still()
    if path := ABSOLUTE_PATH.search(text):
        raise SystemExit(f"the picture would show the path {path[0]}:\n{text}")
    svg = driver.app.export_screenshot().replace("Fira Code", FONT)
    return bytes(resvg_py.svg_to_bytes(svg_string=svg))


async def take(name: str, run: Path, size: tuple[int, int], keys: list[str]) -> None:
    async with driving(lambda app: routes.open_run(app, run), size) as driver:
        if name == "review":
            for _ in range(REVIEWS_BEFORE_THE_PICTURE):
                await driver.press(right_review_key(driver))
        await driver.press(*keys)
        (FOLDER / f"{name}.png").write_bytes(await screen_as_png(driver))


@contextmanager
def as_a_new_user() -> Iterator[None]:
    """One who is called "you", and works in an empty folder."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ |= {"TUI_REGRESS_HOME": str(Path.cwd() / ".tui-regress")}
        os.environ |= {"GIT_CONFIG_COUNT": "1"}
        os.environ |= {"GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "you"}
        yield


def main() -> None:
    with as_a_new_user():
        asyncio.run(take("review", try_sample(), (100, 24), []))
        for name, (sample, size, keys) in PICTURES.items():
            asyncio.run(take(name, run_sample(sample), size, keys))


if __name__ == "__main__":
    main()
