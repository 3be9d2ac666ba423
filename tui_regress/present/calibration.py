"""A judge's calibration as sentences and tables, made from its JSON: all that a run file keeps."""

from collections.abc import Iterator
from typing import Any

from tui_regress.present.phrases import sentence, way_on
from tui_regress.present.remedies import COMMANDS, Remedies
from tui_regress.present.table import Cell, Column, Table
from tui_regress.text.numbers import (
    UNKNOWN,
    count,
    dollars,
    p_value,
    percent,
    point_range,
    points,
    share_range,
)

Json = dict[str, Any]

_RATES = {
    "false_pass_rate": ("False passes", "that people failed"),
    "false_fail_rate": ("False fails", "that people passed"),
    "within_one_mark": ("Within one mark", "answers"),
    "judge_higher_rate": ("Higher than people", "answers"),
    "judge_lower_rate": ("Lower than people", "answers"),
    "non_tie_agreement": ("Agreement without ties", "pairs"),
    "judge_tie_rate": ("Ties, by the judge", "pairs"),
    "people_tie_rate": ("Ties, by people", "pairs"),
    "flip_rate": ("Flips with the order", "pairs"),
    "judge_longer_wins": ("Longer wins, by the judge", "decided pairs"),
    "people_longer_wins": ("Longer wins, by people", "decided pairs"),
}
_SHORT = {
    "false_pass_rate": "False pass",
    "false_fail_rate": "False fail",
    "within_one_mark": "Within one",
    "non_tie_agreement": "No ties",
    "judge_tie_rate": "Ties",
    "flip_rate": "Flips",
}


def _two_places(value: float | None) -> str:
    return UNKNOWN if value is None else f"{round(value, 2) + 0:.2f}".replace("-", "−")


def kappa_name(row: Json) -> str:
    return "Weighted kappa" if row.get("scale") else "Kappa"


def kappa_text(row: Json) -> str:
    interval = row["kappa_interval"]
    around = f" ({' to '.join(map(_two_places, interval))})" if interval else ""
    return _two_places(row["kappa"]) + around


def share_text(row: Json, name: str = "agreement") -> str:
    if row[name] is None:
        return UNKNOWN
    interval = row[f"{name}_interval"]
    return f"{percent(row[name])} ({share_range(*interval)})"


def headline(row: Json, remedies: Remedies = COMMANDS) -> Cell:
    measured, bar, interval = row["state"] == "measured", row["min_kappa"], row["kappa_interval"]
    name, value = kappa_name(row).lower(), row["kappa"]
    if row.get("threshold_kappa") is not None and row["threshold_kappa"] < min(bar, value or 0):
        name, value, interval = "at the threshold, kappa", row["threshold_kappa"], None
    trusted = measured and (value or 0) >= bar
    if row["split"] == "dev" and not row["n"]:
        text = "The dev split has no labels yet: label more answers, or leave out --dev."
    elif row["split"] == "dev":
        text = "These are the dev split's figures: tune on them, then measure on the test split."
    elif not measured:
        text = f"{'Stale' if row['state'] == 'stale' else 'Not measured yet'}: {row['detail']}."
        if next_step := row.get("next_step"):
            text += f" {sentence(way_on(next_step, remedies))}"
    else:
        standing, test = ("Trusted", "meets") if trusted else ("Not trusted", "is under")
        text = f"{standing}: {name} {_two_places(value)} {test} the bar of {bar:g}."
        if interval and interval[0] < bar <= interval[1]:
            text += " Its interval spans the bar, so more labels could change that."
    return Cell(text, "good" if trusted else "bad" if measured else "caution")


def basis(row: Json) -> str:
    labels = count(row["n"], "pair" if row["mode"] == "pairwise" else "answer")
    text = f"{labels} in the {row['split']} split" if row["split"] != "all" else f"All {labels}"
    uses = row["test_uses"]
    if uses and uses > 1 and row["split"] != "dev":
        text += f"; the test labels have measured {uses:,} judges"
        text += ", so the best of them looks better than it is"
    elif row["split"] == "test":
        text += "; the other labels are kept for tuning the judge"
    return f"{text}. Intervals are 95%."


def _columns(first: str, *others: str) -> list[Column]:
    """On a narrow screen the columns after the third go, from the right."""
    rest = (Column(title, optional=max(number - 1, 0)) for number, title in enumerate(others))
    return [Column(first, shrinks_to=16), *rest]


def figures_table(row: Json) -> Table:
    exactly = "the same mark" if row.get("scale") else ""
    rows = [["Agreement", share_text(row), exactly], [kappa_name(row), kappa_text(row), ""]]
    if row.get("threshold_kappa") is not None:
        rows.append(["Kappa at the threshold", _two_places(row["threshold_kappa"]), ""])
    for name, (number, of) in row["counts"].items():
        label, among = _RATES[name]
        rows.append([label, share_text(row, name), f"{number:,} of {of:,} {among}" if of else ""])
    if row["ungraded"]:
        rows.append(["Ungraded", f"{row['ungraded']:,}", "counted as disagreements"])
    rows.append(["Cost per grade", dollars(row["cost_per_item_usd"]), ""])
    for label, other in (("Dev split", row["dev"]), ("Between people", row["people"])):
        if other:
            ceiling = ": the ceiling" if other is row["people"] else ""
            words = f"kappa {_two_places(other['kappa'])} on {other['n']:,}{ceiling}"
            rows.append([label, share_text(other), words])
    return Table(_columns("", "", ""), rows, "Figures")


def confusion_table(row: Json) -> Table:
    confusion = row["confusion"]
    verdicts = list(next(iter(confusion.values())))
    rows = [
        [f"people: {label}", *(f"{n:,}" for n in own.values())] for label, own in confusion.items()
    ]
    # A scale can have eleven marks, which leaves no room to say whose each one is.
    corner, whose = ("judge:", "") if row.get("scale") else ("", "judge: ")
    columns = [Column(corner), *(Column(whose + verdict, right=True) for verdict in verdicts)]
    return Table(columns, rows, "Confusion matrix")


def classes_table(row: Json) -> Table:
    rates = [name for name in row["counts"] if name in _SHORT]
    rows = [
        [own["name"], f"{own['n']:,}", share_text(own), kappa_text(own)]
        + ["–" if own[name] is None else percent(own[name]) for name in rates]
        for own in row["classes"]
    ]
    columns = _columns("Class", "n", "Agreement", "Kappa", *(_SHORT[name] for name in rates))
    return Table(columns, rows if len(rows) > 1 else [], "By class")


def trials_table(row: Json, kind: str) -> Table:
    """`kind` is `ladder` or `models`."""
    rows = []
    for trial in row[kind]:
        if trial["skipped"]:
            continue
        tested = trial["p"] is not None
        change = points((trial["fixed"] - trial["broke"]) / trial["n"]) if tested else ""
        rows.append([
            trial["name"], share_text(trial), _two_places(trial["kappa"]), change,
            p_value(trial["p"]) if tested else "", trial["result"] or "",
            point_range(*trial["interval"]) if tested else "", dollars(trial["cost_per_item_usd"]),
        ])  # fmt: skip
    title = "Ladder, each rung against plain" if kind == "ladder" else "Models, against the first"
    headers = ["Judge", "Agreement", "Kappa", "Change", "p", "Result", "Interval", "Cost per grade"]
    return Table(_columns(*headers), rows, title)


def agreements(row: Json) -> Iterator[tuple[Cell, Json]]:
    """The rows of a chart: the judge, then its classes, then people with each other."""
    yield Cell("The judge", "accent"), row
    if len(row["classes"]) > 1:
        yield from ((Cell(f"in {own['name']}"), own) for own in row["classes"])
    if row["people"]:
        yield Cell("People (the ceiling)", "good"), row["people"]


def remarks(row: Json) -> list[str]:
    trials = [*row["ladder"], *row["models"]]
    untried = [f"Not tried, {t['name']}: {t['skipped']}." for t in trials if t["skipped"]]
    ungraded = [
        f"{t['name']} left {t['ungraded']:,} ungraded, counted as disagreements."
        for t in trials
        if t.get("ungraded")
    ]
    return [*untried, *ungraded, *row["notes"]]


def tables(row: Json) -> list[Table]:
    made = [figures_table(row), confusion_table(row), classes_table(row)] if row["n"] else []
    made += [trials_table(row, "ladder"), trials_table(row, "models")]
    return [table for table in made if table.rows]
