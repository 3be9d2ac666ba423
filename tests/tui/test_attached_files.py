from pathlib import Path

import pytest

from tests.judge.support import RUBRIC, fair, label_queue, mixed, review, write_suite
from tests.support.driver import driving
from tests.support.media import png
from tui_regress.files.media import save_copy
from tui_regress.tui.screens import attachments
from tui_regress.tui.screens.case import CaseScreen
from tui_regress.tui.screens.label import LabelScreen

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, model_server, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("room.png").write_bytes(png())
    model_server.respond = fair
    path = write_suite(tmp_path, mixed(1), RUBRIC, cases=lambda n: {"attachments": ["room.png"]})
    cli("run", path, "old", "new")
    Path("room.png").write_bytes(b"somebody's other file")


async def test_over_ssh_a_cases_image_is_saved_from_the_run(run, monkeypatch):
    monkeypatch.setattr(attachments, "_has_desktop", lambda: False)
    shown = review()
    async with driving(lambda app: app.push_screen(CaseScreen([shown], shown, [0], 0, None))) as d:
        await d.sees(f"attached room.png, image/png, {len(png())} bytes", "O files")
        await d.press("O")
        await d.press("enter")
        await d.sees("Saved room-2.png")
    assert Path("room-2.png").read_bytes() == png()
    assert Path("room.png").read_bytes() == b"somebody's other file"


async def test_a_labeller_opens_what_the_judge_saw(run, monkeypatch):
    opened = []
    monkeypatch.setattr(attachments, "_has_desktop", lambda: True)
    monkeypatch.setattr(attachments.webbrowser, "open", lambda url: not opened.append(url))
    async with driving(lambda app: app.push_screen(LabelScreen(review(), label_queue()))) as d:
        await d.sees("room.png, image/png")
        await d.press("O")
        await d.press("enter")
        await d.sees("Opened room.png")
    assert [Path(url.removeprefix("file://")).read_bytes() for url in opened] == [png()]


def test_a_copy_stays_in_its_folder_and_is_named_for_its_content(tmp_path):
    assert save_copy(tmp_path, "../../run.desktop", png()) == tmp_path / "run.png"
    assert save_copy(tmp_path, "run.png", b"#!/bin/sh") == tmp_path / "run.bin"
