"""`settle` with more samples or more cases."""

from pathlib import Path

import pytest

from tests.compare.test_mean import recorded
from tests.settle.conftest import cases
from tests.support.json_lines import write_lines
from tui_regress.stats.sequential import running_interval

pytestmark = pytest.mark.slow


def test_more_samples_go_to_every_case_and_nothing_is_asked_again(shop):
    """Asking only the changed cases again would hide a drop that is spread thinly."""
    shop.server.respond = lambda call: (
        "no" if (call.model, call.prompt) == ("new", "q0") else call.prompt
    )
    assert shop.run()["verdict"] == "inconclusive"
    shop.server.respond = lambda call: call.prompt
    found = shop.settle("--samples", 3).json
    assert shop.asked == {(model, f"q{n}"): 2 for model in ("old", "new") for n in range(6)}
    assert (found["measure"], found["samples"], found["overall"]["method"]) == ("mean", 3, "score")
    assert found["overall"]["delta"] == pytest.approx(-1 / 18)
    assert (found["lost"], found["edits"], found["gate_edited"]) == ([], [], False)
    assert shop.cli("regrade", "latest", "--json").json["measure"] == "mean"


def test_leaving_an_agreed_all_must_pass_is_flagged(shop):
    shop.run(top="samples = 2")
    done = shop.settle("--samples", 3)
    assert "asked that all do" in done.err
    assert done.json["gate_edited"]
    assert "gate.measure changed from all to mean" in " ".join(done.json["notices"])


def test_added_cases_are_decided_by_the_running_interval(shop):
    first = shop.run()
    shop.cli("decide", "latest", "no-go", "--by", "Ann")
    assert "no case that this run lacks" in shop.settle().err
    shop.write(cases(20))
    found = shop.settle()
    assert shop.asked == {(model, f"q{n}"): 1 for model in ("old", "new") for n in range(6, 20)}
    assert "has changed" not in found.err
    # A fresh run of twenty such cases would be a go.
    assert (found.json["verdict"], found.json["overall"]["method"]) == ("inconclusive", "running")
    assert found.json["overall"]["interval"] == pytest.approx(running_interval({0: 20}))
    more = write_lines(Path("more.jsonl"), cases(15, 40))
    found = shop.settle("--from", more).json
    assert (found["verdict"], found["confidence"], shop.asked.total()) == ("go", 0.95, 68)
    (decision,) = shop.cli("log", "--json").json
    then = shop.cli("report", "latest", "--revision", decision["revision"], "--format", "json").json
    assert then == first
    assert "nothing is left to settle" in shop.settle("--samples", 5).err


def test_routes_cannot_be_repeated_or_mixed_for_a_lucky_try(shop):
    shop.run()
    assert "1 sample already" in shop.settle("--samples", 1).err
    shop.settle("--samples", 2)
    refused = shop.settle("--samples", 3)
    assert refused.code == 2
    assert "only once" in refused.err
    assert "--from CASES or --from LOG" in refused.err
    shop.server.calls.clear()
    found = shop.settle("--from", write_lines(Path("more.jsonl"), cases(6, 8))).json
    assert set(shop.asked.values()) == {2}
    assert found["overall"]["interval"] == pytest.approx(running_interval({0: 8}, 0.01))
    assert (found["confidence"], found["class_alpha"]) == (0.99, 0.05)

    shop.run()
    shop.settle("--from", "more.jsonl")
    assert "cannot follow more cases" in shop.settle("--samples", 3).err


def test_a_class_that_breaks_among_the_new_cases_blocks(shop):
    shop.run()
    shop.server.respond = lambda call: "no" if call.model == "new" else call.prompt
    more = write_lines(Path("more.jsonl"), cases(6, 14, **{"class": "refunds"}))
    done = shop.settle("--from", more)
    assert (done.code, done.json["reasons"][0][:20]) == (1, "class 'refunds' fell")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([row | {"id": f"copy-{row['id']}"} for row in cases(6)], "answered every case"),
        (cases(2, input="another question"), "other cases with these ids: c0, c1"),
        ([{"id": "x", "input": "no label"}], "more.jsonl"),
        (cases(6, 8, **{"class": "other"}), "no threshold for 'other'"),
    ],
)
def test_cases_that_add_nothing_or_do_not_fit_change_nothing(shop, rows, message):
    first = shop.run(gate="thresholds = { all = 0.5 }")
    refused = shop.settle("--from", write_lines(Path("more.jsonl"), rows))
    assert (refused.code, shop.asked) == (2, {})
    assert message in refused.err
    assert shop.cli("report", "latest", "--format", "json").json == first


def test_a_spreadsheet_of_cases_is_read_as_it_was_saved(shop):
    shop.run()
    Path("more.csv").write_text(
        "\ufeffID;Input;Expected\r\nc5;q5;q5\r\n\r\nx;007;007\r\n", newline=""
    )
    assert shop.settle("--from", "more.csv").json["overall"]["cases"] == 7
    assert shop.asked == {("old", "007"): 1, ("new", "007"): 1}


def test_an_edited_suite_changes_neither_old_cases_nor_the_prompt(shop):
    shop.run()
    shop.write(cases(1, expected="other") + cases(1, 7), top='prompt.user = "Say {{input}}"')
    done = shop.settle()
    assert shop.asked == {("old", "q6"): 1, ("new", "q6"): 1}
    assert "kept as they were answered: c0" in done.err
    assert "settings have changed" in done.err


def test_a_limited_run_becomes_whole(shop):
    assert shop.run("--limit", 6, rows=cases(40))["exploratory"]
    found = shop.settle().json
    assert (found["verdict"], found["exploratory"], shop.asked.total()) == ("go", None, 68)


def test_the_cap_holds_and_a_half_taken_round_gives_no_verdict(shop):
    first = shop.run()
    spent = first["baseline"]["cost_usd"] + first["candidate"]["cost_usd"]
    assert "spent" in shop.settle("--samples", 5, "--max-spend", spent / 2).err
    stopped = shop.settle("--samples", 5, "--max-spend", 3 * spent, "--concurrency", 1)
    assert (stopped.code, stopped.json["verdict"]) == (2, "incomplete")
    assert sum(stopped.json[side]["cost_usd"] for side in ("baseline", "candidate")) <= 3 * spent
    assert "is incomplete" in shop.settle("--samples", 6).err
    assert shop.cli("resume", "latest", "--max-spend", 9, "--json").json["missing_calls"] == 0
    assert set(shop.asked.values()) == {4}


def test_every_candidate_and_the_noise_floor_go_on_together(shop):
    shop.run("--noise-floor", models=("old", "new", "openai:other"))
    assert [found["samples"] for found in shop.settle("--samples", 2).json] == [2, 2]
    assert [shop.asked[model, "q0"] for model in ("old", "new", "other")] == [2, 1, 1]


def test_sides_that_cannot_be_called_again_name_the_routes_that_work(shop):
    shop.run()
    shop.cli("run", ".", "new", "--against", "latest")
    refused = shop.settle("--samples", 2).err
    assert "so it is not called again. This run can go on with --from LOG" in refused
    routes = shop.settle("--dry-run").json["routes"]
    assert [route["route"] for route in routes if not route["why_not"]] == ["trial"]

    shop.cli("report", "latest", "--format", "jsonl", "-o", "out.jsonl")
    shop.cli("compare", "out.jsonl")
    assert "imported" in shop.settle("--dry-run").err
    said = shop.cli("report", "latest").out
    assert ("INCONCLUSIVE" in said, "tui-regress settle" in said) == (True, False)


def test_recordings_go_on_as_far_as_their_files_do(cli):
    cli("run", *recorded([(5, 5, 4), (4, 3, 2)]), "--samples", 2)
    refused = cli("settle", "latest", "--samples", 6)
    assert "replays recorded answers" in refused.err
    assert cli("settle", "latest", "--samples", 5, "--json").json["overall"][
        "delta"
    ] == pytest.approx(-0.4 / 6)


def test_a_dry_run_prices_each_route_and_sends_nothing(shop):
    first = shop.run()
    spent = first["baseline"]["cost_usd"] + first["candidate"]["cost_usd"]
    samples, more, trial = shop.settle("--dry-run", "--samples", 4).json["routes"]
    assert (samples["calls"], samples["reviews"]) == ([36, 36], [0, 0])
    assert samples["cost_usd"] == pytest.approx([3 * spent] * 2)
    assert more["size"] == more["reviews"] == list(first["more_cases_range"].values())
    assert (more["size"][0], more["chance"]) == (first["more_cases_needed"], [0.5, 0.8])
    assert trial["reviews"][1] < trial["calls"][1]
    shop.write(cases(200))
    assert shop.settle("--dry-run").json["selected"] == "cases"
    said = " ".join(shop.cli("settle", "latest", "--dry-run").out.split())
    assert "cannot tell whether that helps" in said
    assert "Asks the 194 new cases" in said
    assert not shop.asked
    assert shop.cli("report", "latest", "--format", "json").json == first


def test_an_unknown_price_is_no_zero(shop):
    shop.run(models=("old", "openai:unpriced"))
    assert [route["cost_usd"] for route in shop.settle("--dry-run").json["routes"]] == [None] * 3
