"""Record a go or no-go, with the entry in view before it is written."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, VerticalScroll
from textual.content import Content

from tui_regress.decisions import choice as rules
from tui_regress.decisions.entry import accepted_risk, accepts_must_fix, build_entry, must_fix_risk
from tui_regress.decisions.log import decisions_on, log_path
from tui_regress.decisions.logfile import append, to_toml
from tui_regress.errors import UserError
from tui_regress.files.git import current_user
from tui_regress.review.review import Review
from tui_regress.tui import keymap, paint, routes
from tui_regress.tui.paths import short_path
from tui_regress.tui.screens.base import Page
from tui_regress.tui.screens.dialogs import Confirm
from tui_regress.tui.views.summary import answer_lines
from tui_regress.tui.widgets.fields import FIELD_MOVES, ChoiceField, Field, Labelled
from tui_regress.tui.widgets.lines import Pager, Panel

MOST_PREVIEW_LINES = 400
FORM_LINES = 15
"""What the verdict leaves of the screen, for the fields and the start of the entry."""
_SUGGESTED = {"go": "go", "go-with-conditions": "go-with-conditions"}


def toml_lines(text: str, width: int) -> list[Content]:
    rows = text.strip().split("\n")
    lines = []
    for row in rows[:MOST_PREVIEW_LINES]:
        lines += paint.wrap(
            paint.text(row[:2000], paint.ACCENT if row.startswith("[") else ""), width
        )
    if rest := rows[MOST_PREVIEW_LINES:]:
        lines.append(paint.text(f"… and {len(rest):,} more lines", paint.MUTED))
    return lines


class ConditionRow(Labelled):
    DEFAULT_CSS = """
    ConditionRow Field.-textual-compact.short { width: 14; margin-left: 1; }
    """

    def __init__(self) -> None:
        self.fields = [
            Field(placeholder=hint) for hint in ("what must be done", "owner", "by when")
        ]
        for field in self.fields[1:]:
            field.add_class("short")
        super().__init__("Condition", *self.fields)

    @property
    def typed(self) -> list[str]:
        return [field.value.strip() for field in self.fields]


class DecisionScreen(Page):
    DEFAULT_CSS = """
    DecisionScreen > Container { layout: vertical; }
    DecisionScreen.-wide > Container { layout: horizontal; }
    DecisionScreen #form { height: auto; max-height: 85%; scrollbar-size-vertical: 1; }
    DecisionScreen.-wide #form { width: 1fr; }
    DecisionScreen.-wide Pager { width: 1fr; border-left: solid $foreground 20%; }
    """
    AUTO_FOCUS = "ChoiceField"
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("enter", "record", "record", "Record the decision; it asks first"),
        *FIELD_MOVES,
    ]
    about = (
        "Your decision, which may differ from the tool's verdict. It is appended to "
        "decisions.toml with all that an audit needs. Going ahead over no-go or incomplete needs "
        "a reason; over inconclusive, the entry records the risk that you accept. A condition "
        "needs an owner and a date, such as 2027-01-15, friday or in 2 weeks."
    )
    terms = ("go", "go-with-conditions", "inconclusive", "no-go", "incomplete")

    def __init__(self, review: Review):
        super().__init__()
        self.review, self.comparison = review, review.comparison()
        self.log_file = log_path(review.run)
        self._earlier = decisions_on(review.run, review.side)
        self.call = ChoiceField(rules.CALLS, _SUGGESTED.get(self.comparison.verdict, "no-go"))
        self.by, self.note = Field(current_user()), Field(placeholder="optional")
        self.override = Field(placeholder="why you go ahead against the verdict")
        self.override_row = Labelled("Override", self.override)
        self.conditions = [ConditionRow()]
        self.state = Panel(self._state_lines)
        self.preview = Pager(lambda width: toml_lines(self._entry_text, width))
        self._entry_text = self._problem = ""

    def heading(self) -> Content:
        models = f"{self.comparison.baseline.name} → {self.comparison.candidate.name}"
        return paint.dotted(paint.line("Decide", paint.BOLD), paint.line(models))

    def body(self) -> ComposeResult:
        with Container():
            with VerticalScroll(id="form", can_focus=False):
                yield Panel(self._verdict_lines)
                yield Labelled("Decision", self.call)
                yield Labelled("Decided by", self.by)
                yield self.override_row
                yield from self.conditions
                yield Labelled("Note", self.note)
                yield self.state
            yield self.preview

    def _verdict_lines(self, width: int) -> list[Content]:
        most = max(6, self.app.size.height - FORM_LINES)
        return [*answer_lines(self.comparison, width, most, "the entry"), paint.BLANK]

    def on_mount(self) -> None:
        self.on_choice_field_changed()

    def on_choice_field_changed(self) -> None:
        self.override_row.display = rules.needs_override(self.call.value, self.comparison.verdict)
        for row in self.conditions:
            row.display = self.call.value == "go-with-conditions"
        self._draft()

    def on_input_changed(self) -> None:
        if any((last := self.conditions[-1]).typed):
            self.conditions.append(ConditionRow())
            self.query_one("#form").mount(self.conditions[-1], after=last)
        self.after_typing(self._draft)

    def _entry(self) -> dict[str, Any]:
        filled = [row.typed for row in self.conditions if row.display and any(row.typed)]
        chosen = rules.Choice(
            rules.read_call(self.call.value),
            self.by.value.strip(),
            [rules.Condition.typed(*typed) for typed in filled],
            self.override.value.strip() if self.override_row.display else "",
            self.note.value.strip(),
        )
        return build_entry(self.review, chosen)

    def _draft(self) -> None:
        try:
            self._entry_text, self._problem = to_toml(self._entry()), ""
        except UserError as fault:
            self._entry_text, self._problem = "", str(fault)
        self.state.show()
        self.preview.show(keep_place=True)

    def _state_lines(self, width: int) -> list[Content]:
        remarks = []
        if risk := accepted_risk(self.comparison, self.call.value):
            remarks.append(f"You accept this risk: {risk}")
        for earlier in self._earlier[-1:]:
            remarks.append(f"{earlier.by} has recorded {earlier.decision}; yours will follow it.")
        lines = paint.bullets((paint.text(text, paint.CAUTION) for text in remarks), width, "! ")
        if self._problem:
            return lines + paint.wrap(paint.text(self._problem, paint.BAD), width, "✗ ")
        where = paint.line(f"To be added to {short_path(self.log_file)}", paint.MUTED)
        if self.wide:  # The entry is beside the form, not under a rule.
            return [*lines, paint.BLANK, *paint.wrap(where, width)]
        return [*lines, paint.rule(where, paint.BLANK, width)]

    async def action_back(self) -> None:
        typed = [self.note.value, self.override.value, *self.conditions[0].typed]
        if any(typed):
            question = "Nothing is recorded yet, and what you typed will be lost."
            await self.app.push_screen(Confirm("Leave without deciding?", question, self.leave))
        else:
            self.leave()

    async def action_record(self) -> None:
        self._draft()
        if self._problem:
            needed = [self.by, self.override] if self.override_row.display else [self.by]
            rows = [row for row in self.conditions if row.display]
            needed += [field for row in rows[:-1] or rows for field in row.fields]
            self.set_focus(
                next((field for field in needed if not field.value.strip()), self.focused)
            )
        elif accepts_must_fix(self.comparison, self.call.value):
            question = (
                f"You are {must_fix_risk(self.comparison)}, which the entry records as accepted. "
                "To require the fix, go back and choose go-with-conditions."
            )
            await self.app.push_screen(Confirm("Go without the fix?", question, self._confirm))
        else:
            await self._confirm()

    async def _confirm(self) -> None:
        async def record() -> None:
            app = self.app
            append(self.log_file, self._entry())
            self.leave()
            await routes.decision_log(app)

        question = (
            f"{self.call.value}, by {self.by.value.strip()}, goes into "
            f"{short_path(self.log_file)}. An entry is never changed; a later one can follow it."
        )
        await self.app.push_screen(Confirm("Record this decision?", question, record))
