import json
from pathlib import Path

import pytest

from tests.support.driver import driving
from tui_regress.errors import UserError
from tui_regress.files import limits
from tui_regress.files.decoding import announcing, assuming
from tui_regress.files.rows import read_rows
from tui_regress.suite.load import load_suite
from tui_regress.tui import routes

QUESTIONS = {
    "gbk": "退货需要几天",
    "cp1251": "Сколько дней на возврат",
    "cp1252": "Où est ma commande ?",
    "cp932": "返品は何日ですか",
    "utf-16": "naïve 東京",
}
# Too short to tell from other encodings.
DOUBTFUL = "Да"


def table(question, encoding, name="cases.csv"):
    Path(name).write_bytes(f"id,input,expected\na,{question},yes\n".encode(encoding))
    return Path(name)


def suite(setting=""):
    Path("suite.toml").write_text(f'cases = "cases.csv"\n{setting}\n[[checks]]\ntype = "equals"\n')
    return Path("suite.toml").absolute()


def first_input(folder):
    return json.loads(Path(folder, "cases.jsonl").read_bytes())["input"]


@pytest.mark.parametrize("encoding", QUESTIONS)
def test_another_encoding_is_read_rightly_and_announced_once(cli, encoding):
    done = cli("init", "s", "--from", table(QUESTIONS[encoding], encoding), "--yes")
    assert first_input("s") == QUESTIONS[encoding]
    assert done.err.count("cases.csv is not UTF-8, and was read as") == 1


@pytest.mark.parametrize(
    "text", ["plain", "é", "<meta charset=windows-1251> é", "\x1b[31mred\x1b[0m\x07", "+ZeVnLIqe-"]
)
@pytest.mark.parametrize("named", [None, "utf-16-le"])
def test_utf_8_is_never_announced_or_taken_for_anything_else(text, named):
    notices = []
    with announcing(notices.append), assuming(named):
        (row,) = read_rows(table(text, "utf-8"))
    assert (row.values["input"], notices) == (text, [])


def test_the_option_overrides_the_guess_for_that_command_only(cli):
    source = table(DOUBTFUL, "cp866")
    done = cli("init", "named", "--from", source, "--yes", "--encoding", "cp866")
    assert (first_input("named"), "UTF-8" in done.err) == (DOUBTFUL, False)
    assert "--encoding" in cli("init", "guessed", "--from", source, "--yes").err
    assert first_input("guessed") != DOUBTFUL


@pytest.mark.parametrize(
    ("name", "said"),
    [("klingon", "no encoding 'klingon'"), ("hex", "no encoding"), ("utf-8", "not utf-8 text")],
)
def test_a_wrong_name_is_explained(cli, name, said):
    done = cli("cases", "scrub", table(DOUBTFUL, "cp866"), "-o", "out.csv", "--encoding", name)
    assert (done.code, said in done.err) == (2, True)


def test_a_suite_names_its_encoding_for_reading_and_editing_without_changing_its_hash(cli):
    table(DOUBTFUL, "utf-8")
    fingerprint = load_suite(suite()).fingerprint()
    cli("cases", "freeze", ".")
    path = table(DOUBTFUL, "cp866")
    assert load_suite(suite('encoding = "cp866"')).fingerprint() == fingerprint
    assert cli("cases", "check", ".", "--frozen").code == 0
    assert cli("cases", "edit", ".", "a", "--expected", "Нет").code == 0
    assert cli("cases", "add", ".", "--input", "Цена", "--expected", "Сто").code == 0
    assert "a,Да,Нет" in path.read_bytes().decode("cp866")
    assert [case.input for case in load_suite(".").cases] == [DOUBTFUL, "Цена"]
    with pytest.raises(UserError, match=r"line 2: .*no encoding 'klingon'"):
        load_suite(suite('encoding = "klingon"'))


def test_other_text_past_the_detected_part_is_refused_until_it_is_named(monkeypatch):
    path = table("x" * 2000 + "é", "cp1252")
    assert next(read_rows(path)).values["input"].endswith("é")
    monkeypatch.setattr(limits, "MAX_DETECTED_BYTES", 1000)
    with pytest.raises(UserError, match=r"not utf-8 text throughout.*--encoding"):
        list(read_rows(path))
    with assuming("cp1252"):
        assert next(read_rows(path)).values["input"].endswith("é")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
@pytest.mark.parametrize("detected", range(1000, 1004))
def test_the_detected_part_may_end_inside_a_character(monkeypatch, encoding, detected):
    question = "退货需要几天，我的订单还没有到🙂" * 60
    monkeypatch.setattr(limits, "MAX_DETECTED_BYTES", detected)
    assert next(read_rows(table(question, encoding))).values["input"] == question


@pytest.mark.slow
async def test_the_app_announces_it():
    table(QUESTIONS["cp1251"], "cp1251")
    notices = []

    async def opening(app):
        app.notify = lambda notice, **_: notices.append(notice)
        await routes.new_run(app, suite())

    async with driving(opening) as app:
        await app.sees("1 case")
    assert "cases.csv is not UTF-8, and was read as cp1251" in notices[0]
