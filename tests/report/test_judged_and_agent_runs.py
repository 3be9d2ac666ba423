import re
from xml.etree import ElementTree

from tests.interchange.support import results
from tests.judge.support import PAIRS, RUBRIC, fair, label, mixed, write_suite


def test_a_calibration_is_shown_with_its_figures(cli, model_server, tmp_path):
    model_server.respond = fair
    write_suite(tmp_path, [*mixed(30), *[("good", "subtle")] * 6], RUBRIC)
    cli("run", tmp_path, "old", "new")
    assert "unmeasured: there are no labels yet" in cli("report", "-f", "html").out
    label()
    found = cli("calibrate", "--no-calls", "--json").json
    assert found["false_pass_rate"] > 0
    for name in ("md", "html"):
        text = cli("report", "-f", name).out
        assert f"Trusted: kappa {found['kappa']:.2f}" in text
        assert f"{found['counts']['false_pass_rate'][0]} of " in text
    assert "in sums" in text


def test_a_pairwise_loss_is_shown_and_survives_export(cli, model_server, tmp_path):
    model_server.respond = fair
    write_suite(tmp_path, [("good", "bad")] * 9 + [("good", "good too")], PAIRS)
    first = cli("run", tmp_path, "old", "new", "--json").json
    assert "Pairwise judge: 9 lost, 0 gained of 10, 1 tie" in cli("report", "-f", "md").out
    assert cli("report", "-f", "html").out.count("<b>prefers the baseline") == 9
    _, cases = ElementTree.fromstring(cli("report", "-f", "junit").out)
    assert cases.get("failures") == "9"
    cli("report", "-o", tmp_path / "out.jsonl")
    again = cli("compare", tmp_path / "out.jsonl", "--json").json
    assert (again["verdict"], again["pairwise"]) == ("no-go", first["pairwise"])
    assert "its measurement stayed" in again["notices"][0]


def test_tool_calls_are_diffed_step_by_step(cli, tmp_path):
    def side(amount):
        call = {"kind": "tool_call", "name": "refund", "arguments": {"order": 7, "amount": amount}}
        sample = {"passed": amount == 20, "output": "Done.", "steps": [call]}
        return results(tmp_path / f"{amount}.jsonl", {"a": [sample]})

    cli("compare", side(20), side(200))
    html = cli("report", "-f", "html").out
    assert "tool call refund" in html
    assert re.findall(r"<(del|ins)>(.*?)</", html) == [("del", "20"), ("ins", "200")]
