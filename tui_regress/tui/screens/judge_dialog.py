"""Choose the judge's model, and word or add a check for it to grade."""

from collections.abc import Callable
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.suggester import SuggestFromList

from tui_regress.checks.judged import Pairwise
from tui_regress.providers.retirement import known_model_ids
from tui_regress.suite.judge_edit import (
    JUDGED_TYPES,
    USUAL_SCALE,
    USUAL_SCORE_TOLERANCE,
    JudgeChoice,
    judged_checks,
    model_of,
    set_judge,
    takes_a_rubric,
)
from tui_regress.suite.load import load_settings
from tui_regress.suite.suite import Suite
from tui_regress.suite.typed_model import name_for
from tui_regress.tui import keymap, outside, paint
from tui_regress.tui.screens.dialogs import FormDialog, paragraph
from tui_regress.tui.screens.model_dialog import model_in_suite
from tui_regress.tui.widgets.fields import FIELD_MOVES, Carousel, ChoiceField, Field, Labelled

NO_CHECK = "no change"
SCORED = "score {} to {}".format(*USUAL_SCALE)


class JudgeDialog(FormDialog):
    """`then` is called once the suite is saved and the box has closed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("enter", "accept", "save", "Save the judge to the suite"),
        keymap.shown(keymap.MODEL_SETTINGS, "model"),
        keymap.key("ctrl+e", "edit_rubric", "editor", "Write the rubric in $EDITOR"),
        *FIELD_MOVES,
    ]

    def __init__(self, suite: Suite, then: Callable[[], Any]):
        super().__init__("The judge")
        self._suite, self._then = suite, then
        checks = judged_checks(suite)
        self._places = {f"{n + 1}: {check.label}": n for n, check in checks.items()}
        self._types = {name: checks[n].type for name, n in self._places.items()}
        self._types |= {f"new {name}": name for name in JUDGED_TYPES}
        self._rubrics = {name: checks[n].value for name, n in self._places.items()}
        self._rubrics["new pairwise"] = Pairwise.model_fields["value"].default
        self.check = Carousel(dict.fromkeys([*self._types, NO_CHECK], ""))
        known = SuggestFromList([*suite.spec.models, *known_model_ids()])
        self._usual_model = model_of(suite, self._places.get(self.check.value))
        self.model = Field(self._usual_model, "provider:model", known)
        self.rubric = Field()
        self.grade = ChoiceField(("pass or fail", SCORED))
        self._grade_row = Labelled("Grade", self.grade)
        self._shown = self.check.value
        self._show_rubric()

    def fields(self) -> ComposeResult:
        yield paragraph(
            "A judge is a model that grades each answer by your rubric, in which {{expected}} and "
            "other fields are filled in. With a score, a go must rule out a fall of "
            f"{USUAL_SCORE_TOLERANCE} in its mean. A changed judge has to be measured again.\n",
            paint.MUTED,
        )
        yield Labelled("Model", self.model)
        yield Labelled("Check", self.check)
        yield Labelled("Rubric", self.rubric)
        yield self._grade_row

    def _show_rubric(self) -> None:
        kind = self._types.get(self._shown)
        self._grade_row.display = self._shown == "new llm-rubric"
        self.rubric.disabled = not (kind and takes_a_rubric(kind))
        self._whole = "" if self.rubric.disabled else self._rubrics.get(self._shown, "")
        self.rubric.value = self._on_one_line = paint.text(self._whole).plain.replace("\n", " ")
        own = "it brings its own" if kind else ""
        self.rubric.placeholder = own if self.rubric.disabled else "what a good answer does"

    def _typed_rubric(self) -> str:
        """One of several lines keeps them, unless it was changed in the one-line field."""
        return self._whole if self.rubric.value == self._on_one_line else self.rubric.value.strip()

    def _follow_check(self) -> None:
        if self._shown != self.check.value:
            self._rubrics[self._shown], self._shown = self._typed_rubric(), self.check.value
            self._show_rubric()
            if self.model.value == self._usual_model:
                place = self._places.get(self._shown)
                self.model.value = self._usual_model = model_of(self._suite, place)

    def on_choice_field_changed(self) -> None:
        self._follow_check()

    def action_edit_rubric(self) -> None:
        if not self.rubric.disabled:
            edited = outside.edit_text(self.app, self._typed_rubric(), "rubric.txt")
            self._rubrics[self._shown] = self._typed_rubric() if edited is None else edited.strip()
            self._show_rubric()

    async def action_model_settings(self) -> None:
        def use(name: str) -> None:
            assert self._suite.path is not None
            self._suite.spec.models = load_settings(self._suite.path).spec.models
            self.model.value = name

        await self.app.push_screen(model_in_suite(self._suite, self.model.value, "judge", use))

    def submit(self) -> Any:
        self._follow_check()
        place = self._places.get(self._shown)
        new_type = self._types.get(self._shown) if place is None else None
        model = name_for(self._suite.spec, self.model.value.strip())
        scored = self._grade_row.display and self.grade.value == SCORED
        rubric = self._typed_rubric() or None
        set_judge(self._suite, JudgeChoice(model, place, new_type, rubric, scored))
        return self._then
