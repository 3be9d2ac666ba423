"""One side of a comparison: a model ID with the suite's settings laid under its own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from tui_regress.errors import UserError, did_you_mean
from tui_regress.records import SYSTEM_ROLES, Case
from tui_regress.suite.schema import Model, Prompt, Section, SuiteSpec, Toolset
from tui_regress.text.template import render

Role = Literal["baseline", "candidate", "noise", "judge"]
"""`noise` is the baseline run a second time."""

OWN_APPS = ("python", "http", "https")
"""The providers that reach the user's own code, which is handed the whole case."""
_BARE_PREFIXES = {"claude-": "anthropic", "gpt-": "openai-responses"}


class Side(Section):
    name: str
    """As the user typed it: a name from `[models]` or an ID."""
    role: Role
    settings: Model
    """With the full ID, and with the `params` and `prompt` that are really sent."""
    folder: Path | None = None
    """What a `recorded:` file or a `python:` module is relative to."""
    commit: str | None = None
    """The git commit whose suite gave these settings; None for the run's own suite."""
    toolset: Toolset | None = None
    """In place of the suite's, for a side that comes from another commit or an earlier run."""

    def with_settings(self, **changes: Any) -> "Side":
        return self.model_copy(update={"settings": self.settings.model_copy(update=changes)})

    def toolset_in(self, spec: SuiteSpec) -> Toolset:
        return self.toolset or spec.toolset

    @property
    def provider(self) -> str:
        return self.settings.id.partition(":")[0]

    @property
    def model(self) -> str:
        return self.settings.id.partition(":")[2]

    @property
    def recording(self) -> Path:
        """The file that a `recorded:` side replays."""
        return (self.folder or Path()) / Path(self.model).expanduser()

    @property
    def is_own_app(self) -> bool:
        return self.provider in OWN_APPS


def names_an_app(spec: SuiteSpec) -> bool:
    return any(model.id.partition(":")[0] in OWN_APPS for model in spec.models.values())


def _full_id(model_id: str, spec: SuiteSpec) -> str:
    provider, colon, model = model_id.partition(":")
    if colon and model:
        return model_id
    if colon:
        raise UserError(f"the model ID {model_id!r} names no model after the colon")
    for prefix, provider in _BARE_PREFIXES.items():
        if model_id.startswith(prefix):
            return f"{provider}:{model_id}"
    named = f" or a name from [models] ({', '.join(spec.models)})" if spec.models else ""
    hint = did_you_mean(model_id, spec.models)
    raise UserError(f"unknown model {model_id!r}: give provider:model{named}{hint}")


def resolve_side(
    spec: SuiteSpec,
    name: str,
    role: Role,
    suite_folder: Path | None,
    *,
    params: Mapping[str, Any] | None = None,
    prompt: Prompt | None = None,
) -> Side:
    """`params` replaces the side's parameters whole; `prompt` is laid over its prompt.

    A judge takes neither the suite's `[params]` nor its `[prompt]`.
    """
    own = spec.models.get(name) or Model(id=name)
    shared = SuiteSpec() if role == "judge" else spec
    if params is None:
        params = {k: v for k, v in (shared.params | own.params).items() if k not in own.omit}
    templates: dict[str, str] = {}
    for layer in (shared.prompt, own.prompt, prompt or Prompt()):
        templates |= layer.templates()
    merged = {"id": _full_id(own.id, spec), "params": dict(params), "prompt": Prompt(**templates)}
    from_suite = name in spec.models or role == "judge"
    folder = suite_folder if from_suite or own.id.startswith("python:") else None
    return Side(
        name=name,
        role=role,
        settings=own.model_copy(update=merged),
        folder=(folder or Path.cwd()).absolute(),
    )


def prompt_for(spec: SuiteSpec, side: Side) -> Prompt:
    """What this suite would send a side from any other. A model it lacks gets the shared one."""
    own = spec.models[side.name].prompt if side.name in spec.models else Prompt()
    return Prompt(**spec.prompt.templates() | own.templates())


def prompts_in_use(spec: SuiteSpec) -> list[Prompt]:
    """Each distinct prompt that a model named in the suite would be sent, or else its own."""
    shared = spec.prompt.templates()
    overlays = [model.prompt.templates() for model in spec.models.values()]
    prompts = [Prompt(**shared | overlay) for overlay in overlays or [{}]]
    return list({(prompt.system, prompt.user): prompt for prompt in prompts}.values())


def logged_system(case: Case) -> str | None:
    """The system prompt that opens the case's `messages`, if any. None without `messages`."""
    if case.messages is None:
        return None
    first = next(iter(case.messages), {})
    content = first.get("content") if first.get("role") in SYSTEM_ROLES else ""
    if isinstance(content, list):
        return "\n".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return str(content or "")


def render_prompt(prompt: Prompt, case: Case) -> tuple[str | None, list[dict[str, Any]]]:
    """The system prompt and the messages for one case, or for a conversation's first turn.

    A case with `messages` is sent as it stands, followed by a user turn if it has an `input`
    too. A system prompt in the suite replaces the one that opens the case's messages, so that
    a prompt change can be tested on logged conversations; `{{system}}` in it stands for that one.
    """
    case = case.at_turn(1)
    variables = case.as_row()
    if (own := logged_system(case)) is not None:
        variables.setdefault("system", own)
    system = render(prompt.system, variables) if prompt.system else None
    messages = list(case.messages or [])
    if messages and messages[0].get("role") in SYSTEM_ROLES:
        if system is not None:
            messages.pop(0)
        elif isinstance(messages[0].get("content"), str):
            system = messages.pop(0)["content"]
    if case.messages is None or case.input is not None:
        messages.append({"role": "user", "content": render(prompt.user or "{{input}}", variables)})
    return system or None, messages
