import pytest


def mismatches(pairs):
    return [f'expected "{wanted}", got "{given}"' for wanted, given in pairs]


def groups_of(stored, causes):
    made = stored(len(causes))
    with made.run.writing():
        for position, cause in enumerate(causes):
            made.answer(0, position)
            made.answer(1, position, cause)
    review = made.review()
    groups = {group.cause: group.size for group in review.groups()}
    assert {cause: len(review.cases(group=cause)) for cause in groups} == groups
    return groups


@pytest.mark.parametrize(
    ("causes", "name"),
    [
        (mismatches((f"a{n}", f"b{n}") for n in range(300)), "differs from the expected text"),
        (mismatches((n, "other") for n in range(300)), 'expected (various), got "other"'),
        (mismatches(("yes", n) for n in range(300)), 'expected "yes", got (various)'),
        (mismatches((f"a{n}", f"A{n}") for n in range(300)), "differs only in letter case"),
        (
            mismatches((n, f"It is {n}.") for n in range(300)),
            "extra text around the expected answer",
        ),
        ([f'does not contain "{n}"' for n in range(300)], "does not contain (various)"),
        ([f"off by {n}" for n in range(300)], "assorted causes"),
    ],
)
def test_hundreds_of_rare_causes_make_one_group(stored, causes, name):
    assert groups_of(stored, causes) == {name: 300}


def test_common_causes_and_truncation_keep_their_groups(stored):
    causes = mismatches([("no", "yes")] * 50 + [(f"a{n}", f"b{n}") for n in range(40)])
    assert groups_of(stored, [*causes, "truncated"]) == {
        'expected "no", got "yes"': 50,
        "differs from the expected text": 40,
        "truncated": 1,
    }


def test_a_few_rare_causes_stay_as_they_are(stored):
    causes = mismatches((f"a{n}", f"b{n}") for n in range(5))
    assert groups_of(stored, causes) == dict.fromkeys(causes, 1)
