"""`init --from` on an assistant's test cases, which hold conversations and images."""

import json

from tui_regress.suite.load import load_suite

PNG = b"\x89PNG\r\n\x1a\n"
CHAT = {"turns": ["It leaks.", {"input": "Can I return it?", "expected": "30 days"}]}


def init(cli, tmp_path, rows, *options):
    source = tmp_path / "cases.jsonl"
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return cli("init", tmp_path / "evals", "--from", source, *options)


def test_conversations_are_kept_and_not_taken_for_a_classifiers_cases(cli, tmp_path):
    asked = [{"input": f"Question {n}", "expected": "30 days"} for n in range(4)]
    other = {"turns": ["Mail ann@example.com", CHAT["turns"][1]]}
    init(cli, tmp_path, [*asked, CHAT, CHAT, other], "--distinct", "--scrub")
    suite = load_suite(tmp_path / "evals")
    assert [len(case.turns) for case in suite.cases] == [0, 0, 0, 0, 2, 2]
    assert "ann@example.com" not in suite.cases[-1].turns[0].input
    assert suite.spec.checks == [{"type": "icontains"}] and suite.spec.prompt.system is None


def test_a_file_of_conversations_needs_no_input_and_a_bad_turn_names_its_line(cli, tmp_path):
    failed = init(cli, tmp_path, [CHAT, {"turns": [{"inptu": "Hi"}]}])
    assert "cases.jsonl, line 2" in failed.err and "did you mean 'input'" in failed.err
    init(cli, tmp_path, [CHAT], "--size", "5")
    assert len(load_suite(tmp_path / "evals").cases[0].turns) == 2


def test_images_are_copied_and_tell_one_question_from_another(cli, tmp_path):
    names = ["a/scan.png", "b/scan.png", "ann@example.com.png"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(PNG + name.encode())
    rows = [{"input": "The total?", "attachments": [name], "expected": "1"} for name in names]
    missing = init(cli, tmp_path, [*rows, rows[0] | {"attachments": ["gone.png"]}])
    assert "there is no file gone.png" in missing.err and not (tmp_path / "evals").exists()
    init(cli, tmp_path, rows, "--distinct", "--scrub")
    sent = [case.attachments[0].read() for case in load_suite(tmp_path / "evals").cases]
    assert sent == [PNG + name.encode() for name in names]
