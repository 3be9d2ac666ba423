from tests.support.json_lines import write_lines


def results(path, samples_by_id, **fields):
    rows = [{"id": name, "samples": samples} | fields for name, samples in samples_by_id.items()]
    return write_lines(path, rows)


def counted(folder, classes):
    """Two results files, from each class's counts of both-pass, lost, gained and both-fail."""
    outcomes = [(True, True), (True, False), (False, True), (False, False)]
    cases = [
        (f"{name}-{kind}-{number}", name, passes)
        for name, counts in classes.items()
        for kind, (passes, count) in enumerate(zip(outcomes, counts, strict=True))
        for number in range(count)
    ]
    return [
        write_lines(
            folder / f"{side}.jsonl",
            [{"id": i, "failure_class": name, "samples": [passes[n]]} for i, name, passes in cases],
        )
        for n, side in enumerate(("old", "new"))
    ]
