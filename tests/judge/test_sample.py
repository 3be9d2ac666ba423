from tests.judge.support import label, review


def test_a_newcomer_with_no_key_can_run_label_and_calibrate_the_sample(cli, home):
    result = cli("run", "grounded-answers", "baseline", "candidate", "--json").json
    assert (result["baseline"]["ungraded"], result["candidate"]["ungraded"]) == (0, 0)
    marks = iter(["pass", "fail"] * 100)
    items = label(think=lambda answers: next(marks))
    assert all(item.passages and item.reference and item.rubric for item in items)
    assert (home / "labels" / "grounded-answers.labels.jsonl").exists()
    found = cli("calibrate", "--json").json
    assert (found["state"], found["n"] + found["dev"]["n"]) == ("measured", len(items))
    assert review().comparison().judge.corrected.labelled >= 50
    assert "--ladder --judge MODEL" in cli("calibrate", "--ladder").err
