"""Give a lost case, or a group of them, a kind and a note."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from tui_regress.files.git import current_user
from tui_regress.present.explanations import marked_must_fix
from tui_regress.records import Explanation, ExplanationKind
from tui_regress.review.review import Review
from tui_regress.text.numbers import count
from tui_regress.tui import keymap, paint
from tui_regress.tui.paths import short_path
from tui_regress.tui.screens.dialogs import Confirm, Dialog, Notice, explaining_errors
from tui_regress.tui.widgets.fields import Field, Labelled
from tui_regress.tui.widgets.lines import Panel

# The first is the default, so that a hurried Enter never clears the way to "go".
KINDS: dict[ExplanationKind, str] = {
    "must-fix": "a real loss that has to be fixed before the move",
    "accepted": "a real loss that we can live with",
    "bad-case": "the case or its check is wrong, not the model",
    "noise": "it flips from run to run on either model",
}


class ExplainDialog(Dialog):
    """With a `position`, it covers that case, and Tab widens it to the case's group."""

    AUTO_FOCUS = "Field"
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("enter", "accept", "save", "Save the explanation"),
        keymap.key("down", "kind(1)", "kind", "Choose the next kind"),
        keymap.key("up", "kind(-1)", "kind", "Choose the previous kind", footer=False),
        keymap.key("tab", "widen", "case or group", "Cover this case or its whole group"),
    ]

    def __init__(self, review: Review, cause: str, position: int | None, then: Callable[[], Any]):
        super().__init__("Explain")
        self._review, self._then, self._cause, self._position = review, then, cause, position
        group = review.cases(group=cause).positions
        # A group's explanation never overwrites those that its cases were given one by one.
        waiting = review.cases(group=cause, unexplained=True).positions
        self._group: Sequence[int] = waiting or group
        self._group_words = count(len(self._group), "unexplained case" if waiting else "case")
        self._can_widen = position is not None and len({position, *waiting}) > 1
        self._whole_group = position is None
        first = self._group[0] if position is None else position
        self._offered = review.explanations.offered.get(first)
        earlier = review.explanations.standing.get(first) or self._offered
        # An offer lends its note only: a hurried Enter must not excuse a different answer.
        self._kind = earlier.kind if earlier and not self._offered else next(iter(KINDS))
        self._problem = ""
        self.note = Field(earlier.note if earlier else "", "what happened, for your colleagues")
        self.choices = Panel(self._choice_lines)

    def body(self) -> ComposeResult:
        yield Labelled("Explanation", self.note)
        yield self.choices

    def _choice_lines(self, width: int) -> list[Content]:
        lines = [paint.text(self._problem, paint.BAD)]
        for kind, meaning in KINDS.items():
            chosen = kind == self._kind
            name = paint.text(
                f"{'●' if chosen else '○'} {kind:<12}", f"bold {paint.ACCENT}" if chosen else ""
            )
            lines.append(name + paint.text(meaning, paint.MUTED))
        covers = f"Covers {self._group_words}: " if self._whole_group else "Covers this case: "
        cause = paint.line(self._cause, paint.MUTED, 120)
        lines += [paint.BLANK, *paint.wrap(paint.joined(covers, cause), width)]
        if said := self._offered:
            whose = (
                f"These words are from another run, where {said.by or 'somebody'} said {said.kind}."
            )
            lines += paint.wrap(paint.line(whose, paint.CAUTION), width)
        saved = paint.line(f"Saved in {short_path(self._review.explanations.path)}", paint.MUTED)
        return [*lines, *paint.wrap(saved, width)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "widen" or self._can_widen

    def action_kind(self, by: int) -> None:
        kinds = list(KINDS)
        self._kind = kinds[(kinds.index(self._kind) + by) % len(kinds)]
        self.choices.show()

    def action_widen(self) -> None:
        self._whole_group = not self._whole_group
        self.choices.show()

    async def action_accept(self) -> None:
        if not (note := self.note.value.strip()):
            self._problem = "✗ Type a few words first."
            self.choices.show()
            return
        positions = set(self._group if self._whole_group else ())
        positions |= set() if self._position is None else {self._position}
        app, said = self.app, Explanation(self._kind, note, current_user())
        explanations = self._review.explanations
        theirs = [one for one in explanations.must_fixes(positions) if not one.is_by(said.by)]
        overrule = bool(theirs) and said.kind != "must-fix"

        async def save() -> None:
            saved_in = self._review.explain(sorted(positions), said, overrule=overrule)
            await explaining_errors(app, self._then)()
            if saved_in != explanations.path:
                why = f"{short_path(explanations.path)} cannot be written, so only the run has it."
                await app.push_screen(Notice("Colleagues will not see this", why))

        async def ask() -> None:
            question = (
                f"{marked_must_fix(theirs)}. Replace that with {said.kind}? "
                "Every report and decision will say that you overruled it."
            )
            await app.push_screen(Confirm("Overrule a must-fix?", question, save))

        await self.finish(ask if overrule else save)
