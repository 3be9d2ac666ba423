"""What the tabs share."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from tui_regress.review.review import Review
from tui_regress.tui.screens.run_actions import RunActions
from tui_regress.tui.widgets.case_view import CasePane
from tui_regress.tui.widgets.lines import Pager


class View(Vertical):
    title = ""
    about = ""
    terms: tuple[str, ...] = ()
    main: Widget
    """The widget that takes the keys."""

    def __init__(self, results: RunActions):
        super().__init__()
        self.results = results

    @property
    def review(self) -> Review:
        return self.results.review

    @property
    def applies(self) -> bool:
        """A tab that has nothing to do with this run is not offered."""
        return True

    def fill(self) -> None:
        """Show the review as it is now."""
        raise NotImplementedError

    def forget(self) -> None:
        """Drop what was worked out for another candidate or revision."""


class PreviewView(View):
    """A list of cases, and beside it on a wide screen the one under the cursor."""

    SCOPED_CSS = False
    DEFAULT_CSS = """
    PreviewView > Horizontal { height: 1fr; }
    PreviewView RowList { width: 1fr; }
    PreviewView #preview { display: none; border-left: solid $foreground 20%; }
    .-wide PreviewView #preview { display: block; }
    """

    def __init__(self, results: RunActions, preview_width: str):
        super().__init__(results)
        self.preview = CasePane(id="preview")
        self.preview.styles.width = preview_width
        self.preview.reader.can_focus = False


class TextView(View):
    def __init__(self, results: RunActions):
        super().__init__(results)
        self.main = self.reader = Pager()

    def compose(self) -> ComposeResult:
        yield self.reader

    def lines(self, width: int) -> Sequence[Content]:
        raise NotImplementedError

    def fill(self) -> None:
        self.reader.show(self.lines, keep_place=True)
