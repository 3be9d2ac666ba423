"""Read a whole conversation that a recording or a results file holds, as a sample's steps."""

from collections.abc import Iterable, Sequence
from typing import Any

from tui_regress.errors import UserError
from tui_regress.files.cells import read_structure
from tui_regress.providers.base import Reply
from tui_regress.providers.replies import text_steps, tool_call_step, well_formed
from tui_regress.providers.reported import read_reported
from tui_regress.providers.translation.readable import part_text
from tui_regress.providers.translation.reading import is_thinking, read_messages
from tui_regress.records import SYSTEM_ROLES, Step, Stop, ToolCallPart, ToolResultPart
from tui_regress.text.template import as_text
from tui_regress.text.transcript import REFUSED, answer_step, ending_in, turns_in


def turn_steps(reply: Reply) -> list[Step]:
    """A reply that ends a turn, with all that the turn's checks read."""
    found = [] if reply.retrieved is None else [Step("passages", arguments=reply.retrieved)]
    return found + ending_in(reply.text, reply.steps, refused=reply.stop == "refusal")


def replies_in(steps: Iterable[Step]) -> list[Reply]:
    """The reverse of `turn_steps`, for each turn."""
    replies = []
    for turn in turns_in(steps):
        said = answer_step(turn)
        own = [step for step in turn if step.kind not in ("user", "system", "passages")]
        retrieved = next((step.arguments for step in turn if step.kind == "passages"), None)
        stop: Stop = "refusal" if said.name == REFUSED else "end"
        replies.append(Reply(said.text, own, stop, retrieved=retrieved))
    return replies


def listed_turns(value: Any) -> list[dict[str, Any]]:
    """`turns` in a recording or a result: for each, its answer's text or an object."""
    items = read_structure(value, "turns")
    if not isinstance(items, list) or not items:
        raise UserError('turns must list the answers, each a text or an object with "output"')
    return [item if isinstance(item, dict) else {"output": item} for item in items]


def read_turn(number: int, values: dict[str, Any]) -> Reply:
    try:
        return read_reported(values)
    except UserError as error:
        raise UserError(f"turn {number}: {error.cause}") from None


def steps_of_turns(turns: Sequence[dict[str, Any]]) -> list[Step]:
    steps = []
    for number, values in enumerate(turns, 1):
        asked = Step("user", well_formed(as_text(values.get("input") or "")))
        steps += [asked, *turn_steps(read_turn(number, values))]
    return steps


def steps_of_messages(value: Any) -> list[Step]:
    """From the messages of any of the three APIs."""
    steps: list[Step] = []
    tools: dict[str | None, str] = {}
    for message in read_messages(read_structure(value, "messages")):
        role, texts = message.role.strip().lower(), []
        acts: list[Step] = []
        for part in message.parts:
            if isinstance(part, ToolCallPart):
                tools[part.call_id] = part.name
                acts.append(tool_call_step(part.name, part.call_id, part.arguments))
            elif isinstance(part, ToolResultPart):
                name, result = tools.get(part.call_id) or message.name, part_text(part)
                steps.append(Step("tool_result", well_formed(result), name, part.call_id))
            elif not is_thinking(part):
                texts.append(part_text(part))
        text = well_formed("\n".join(texts))
        if role == "assistant":
            steps += text_steps(text)
        elif text and role == "tool":
            steps.append(Step("tool_result", text, message.name))
        elif text:
            steps.append(Step("system" if role in SYSTEM_ROLES else "user", text))
        steps += acts
    if not turns_in(steps):
        raise UserError('messages must be a conversation: a list of {"role", "content"} objects')
    return steps
