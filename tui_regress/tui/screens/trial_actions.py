"""What can be done to a trial, from its review and from its results alike."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tui_regress.authoring.scaffold import free_folder, refuse_existing_suite
from tui_regress.errors import UserError
from tui_regress.run.stopping import request_stop, wait_until_stopped
from tui_regress.run.trial.further import compare_fields
from tui_regress.run.trial.to_suite import SavedSuite, save_as_suite
from tui_regress.store.runfile import RunFile
from tui_regress.text.numbers import first_few
from tui_regress.trial.agreement import parts_of
from tui_regress.trial.record import CANDIDATE, TrialRecord
from tui_regress.tui.paths import PathSuggester, short_path, typed_path
from tui_regress.tui.screens.base import Page
from tui_regress.tui.screens.dialogs import Ask, Confirm, Notice
from tui_regress.tui.screens.resuming import ask_to_resume
from tui_regress.tui.trial_plan import typed_fields

STOP_PATIENCE_SECONDS = 60


async def save_suite(page: Page, path: Path) -> None:
    async def done(saved: SavedSuite) -> None:
        lines = [f"Wrote {short_path(saved.path)}, which the home screen lists.", ""]
        lines += [f"• {note}" for note in saved.notes]
        await page.app.push_screen(Notice("Your suite", "\n".join(lines)))

    def accept(text: str) -> Any:
        if not text:
            raise UserError("type the name of a folder")
        refuse_existing_suite(folder := typed_path(text))
        return lambda: page.slowly("Writing the suite", lambda: save_as_suite(path, folder), done)

    prompt = "The reviewed cases, and a draw of the agreeing ones, go into this folder."
    await page.app.push_screen(
        Ask("Save as a suite", prompt, accept, free_folder(), PathSuggester())
    )


async def resume(page: Page, run: RunFile, failed: int, then: Callable[[], Any]) -> None:
    retry = bool(failed) and run.stop_reason is None
    first = "This retries the calls that failed, and then" if retry else "This"
    question = f"{first} calls further, until enough disagreements wait or there is a verdict."
    await ask_to_resume(page, run, "Go on with this trial?", question, errors=retry, then=then)


async def stop(page: Page, run: RunFile) -> None:
    if run.state != "running":
        page.tell("No calls are being made.")
        return
    question = "Calls in flight are kept, and r goes on from there."
    await page.app.push_screen(Confirm("Stop the calls?", question, lambda: request_stop(run.path)))


async def choose_fields(page: Page, record: TrialRecord, then: Callable[[], Any]) -> None:
    path, setup = record.run.path, record.setup
    answers = (record.answer(side, at) for at in list(record.pairs)[:20] for side in (0, CANDIDATE))
    parts = list(dict.fromkeys(part for answer in answers for part in parts_of(answer)))
    if not parts:
        page.tell("These answers are not JSON, so they have no fields to choose from.")
        return

    def change(fields: list[str]) -> None:
        request_stop(path)
        wait_until_stopped(path, STOP_PATIENCE_SECONDS)
        compare_fields(path, fields)

    def accept(text: str) -> Any:
        return lambda: page.slowly(
            "Comparing", lambda: change(typed_fields(text)), lambda _: then()
        )

    prompt = (
        f"The answers have {first_few(parts, 12)}. Put commas between those to compare, or leave "
        "this empty for all. Reviews of other fields no longer apply."
    )
    usual = ", ".join(setup.fields or setup.suggested_fields)
    await page.app.push_screen(Ask("Fields to compare", prompt, accept, usual))
