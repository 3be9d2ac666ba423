"""Record the README's animation by driving the app through the sample trial: `make docs`."""

import asyncio
import io

import resvg_py
from PIL import Image

from scripts.screenshots import FOLDER, FONT, as_a_new_user, right_review_key, screen_as_png
from tests.support.driver import Driver, driving
from tui_regress.tui import keymap
from tui_regress.tui.screens.case import CaseScreen
from tui_regress.tui.screens.decision import DecisionScreen
from tui_regress.tui.screens.dialogs import Confirm
from tui_regress.tui.screens.home import HomeScreen
from tui_regress.tui.screens.log import LogScreen
from tui_regress.tui.screens.results import ResultsScreen
from tui_regress.tui.screens.review import ReviewScreen

TERMINAL = (90, 24)
SLOW_REVIEWS = 2
COLOURS = 48
CAPTION_HEIGHT = 52
MOST_BYTES = 600_000


def captioned(png: bytes, caption: str) -> Image.Image:
    screen = Image.open(io.BytesIO(png))
    width, height = screen.width, screen.height + CAPTION_HEIGHT
    svg = f"""<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">
        <rect width="100%" height="100%" fill="#292929"/>
        <text x="50%" y="{height - 20}" text-anchor="middle" fill="white"
              font-family="{FONT}" font-size="23" font-weight="bold">{caption}</text></svg>"""
    frame = Image.open(io.BytesIO(bytes(resvg_py.svg_to_bytes(svg_string=svg))))
    frame.alpha_composite(screen)
    return frame.convert("RGB")


class Film:
    """Each frame is shown for a stated time, so the machine's speed does not set the pace."""

    def __init__(self, driver: Driver):
        self.driver = driver
        self.frames: list[Image.Image] = []
        self.milliseconds: list[int] = []

    async def go(self, key: str, screen: type) -> None:
        await self.driver.press(key)
        await self.driver.until(lambda: isinstance(self.driver.app.screen, screen))

    async def hold(self, seconds: float, caption: str) -> None:
        self.frames.append(captioned(await screen_as_png(self.driver), caption))
        self.milliseconds.append(round(seconds * 1000))

    def as_gif(self) -> bytes:
        """With one palette for all frames, each stores only the pixels that changed."""
        width, height = self.frames[0].size
        strip = Image.new("RGB", (width, height * len(self.frames)))
        for number, frame in enumerate(self.frames):
            strip.paste(frame, (0, number * height))
        palette = strip.quantize(COLOURS, Image.Quantize.FASTOCTREE)
        first, *rest = (f.quantize(palette=palette, dither=Image.Dither.NONE) for f in self.frames)
        gif = io.BytesIO()
        first.save(
            gif, "GIF", save_all=True, append_images=rest, duration=self.milliseconds, loop=0
        )
        return gif.getvalue()


async def review_to_the_verdict(film: Film) -> None:
    driver, blind = film.driver, film.driver.app.screen.blind
    while True:
        await driver.until(lambda: blind.stage != "calling")
        if blind.stage != "reviewing":
            return
        if blind.reviewed < SLOW_REVIEWS:
            await film.hold(1.7, "Where the two models differ, you say, blind, which is right.")
        elif blind.reviewed % 2:
            await film.hold(0.4, "The interval narrows with your reviews (sped up here).")
        await driver.press(right_review_key(driver))


async def record() -> Film:
    async with driving(size=TERMINAL) as driver:
        film = Film(driver)
        await driver.until(lambda: isinstance(driver.app.screen, HomeScreen))
        await film.hold(1.8, "Start from a log of real requests. This is the sample trial.")
        await film.go(keymap.SAMPLE_TRIAL.key, ReviewScreen)
        await review_to_the_verdict(film)
        await driver.sees("NO-GO")
        await film.hold(2.5, "It stops as soon as the verdict is clear.")
        await film.go("enter", ResultsScreen)
        await driver.sees("NO-GO", "− lost")
        await film.hold(2.5, "The results list the cases that you would lose.")
        await film.go("enter", CaseScreen)
        await film.hold(2.5, "Each lost case opens as a diff.")
        await film.go("escape", ResultsScreen)
        await film.go(keymap.DECIDE.key, DecisionScreen)
        await film.hold(2, "Record your decision.")
        await film.go("enter", Confirm)
        await film.go("enter", LogScreen)
        await driver.sees("smollm2-135m")
        await film.hold(2.3, "It goes into a log, with its evidence.")
        return film


def main() -> None:
    with as_a_new_user():
        gif = asyncio.run(record()).as_gif()
    (FOLDER / "demo.gif").write_bytes(gif)
    if len(gif) > MOST_BYTES:
        raise SystemExit(f"demo.gif has {len(gif):,} bytes, which is too heavy for a README")


if __name__ == "__main__":
    main()
