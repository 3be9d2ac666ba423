"""Logs for trials, and a reviewer who knows the right answers."""

from tests.support.json_lines import write_lines
from tui_regress.run.trial.desk import Given, ReviewDesk
from tui_regress.store.listing import find_run


def replayed(answers, **columns):
    """Write a log and a candidate's recorded answers, from (logged, candidate) pairs.

    Case `n` asks `question n`. Each of `columns` is a function of `n`. Returns both arguments.
    """
    write_lines(
        "log.jsonl",
        (
            {"id": f"c{n}", "input": f"question {n}", "output": old}
            | {name: value(n) for name, value in columns.items()}
            for n, (old, _) in enumerate(answers)
        ),
    )
    write_lines(
        "new.jsonl",
        (
            {"id": f"c{n}"} | (new if isinstance(new, dict) else {"output": new})
            for n, (_, new) in enumerate(answers)
        ),
    )
    return "log.jsonl", "recorded:new.jsonl"


def api_call(text, answer, system="Route the message.", **request):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    choice = {"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}
    return {
        "request": {"model": "old", "messages": messages, **request},
        "response": {"model": "old", "choices": [choice]},
    }


def number_of(item):
    return int(item.case.input.split()[1])


def choice(answers, right):
    a, b = (answer == right for answer in answers)
    return "a" if a else "b" if b else "neither"


def review(right_answer, by="Ana", most=None, run="latest"):
    """Review what waits. `right_answer` gives that of case `n`."""
    with ReviewDesk(find_run(run), by) as desk:
        items = [desk.disagreement(key) for key in desk.record.waiting()[:most]]
        desk.record_all(
            Given(item.key, choice(item.answers, right_answer(number_of(item)))) for item in items
        )
    return len(items)


def to_the_end(cli, right_answer):
    """Review and call further until nothing waits. Returns the last command's result."""
    while True:
        given = review(right_answer)
        result = cli("resume", "latest", "--json")
        if (
            not (given or result.json["trial"]["waiting"])
            or result.json["verdict"] != "inconclusive"
        ):
            return result
