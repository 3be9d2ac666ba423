"""Every key, declared once, so that it does the same thing on every screen.

The footer, the help, the command palette and the key reference are all made from these.
"""

from textual.binding import Binding

from tui_regress.present.remedies import Remedies


def key(keys: str, action: str, label: str, meaning: str, *, footer: bool = True) -> Binding:
    """Priority bindings run before the next key is read, so fast typing keeps its order."""
    return Binding(keys, action, label, show=footer, tooltip=meaning, priority=True)


def quiet(binding: Binding) -> Binding:
    """The same key, left out of the footer."""
    return key(binding.key, binding.action, binding.description, binding.tooltip, footer=False)


def shown(binding: Binding, label: str = "") -> Binding:
    """The same key, in the footer."""
    return key(binding.key, binding.action, label or binding.description, binding.tooltip)


HELP = key("question_mark,f1", "app.help", "help", "Help with this screen, its keys and its terms")
PALETTE = key(
    "ctrl+p,colon", "app.command_palette", "commands", "Search every action", footer=False
)
BACK = key("escape", "back", "back", "Go back one level")
QUIT = key("q,ctrl+c,ctrl+q", "app.quit", "quit", "Quit; a live run goes on", footer=False)
NEXT_PANE = key("tab", "app.focus_next", "pane", "Move to the next pane or field", footer=False)

MOVES = [
    key("j,down", "move(1)", "down", "Move down", footer=False),
    key("k,up", "move(-1)", "up", "Move up", footer=False),
    key("pagedown,space", "page(1)", "page down", "Move down a page", footer=False),
    key("pageup", "page(-1)", "page up", "Move up a page", footer=False),
    key("g,home", "edge(-1)", "top", "Go to the top", footer=False),
    key("G,end", "edge(1)", "bottom", "Go to the bottom", footer=False),
]
OPEN = key("enter", "open", "open", "Open the highlighted row")
SEARCH = key("slash", "search", "search", "Search this list")
NEXT = key("right,right_square_bracket", "step(1)", "next", "Go to the next case or tab")
PREVIOUS = key(
    "left,left_square_bracket",
    "step(-1)",
    "previous",
    "Go to the previous case or tab",
    footer=False,
)
NEXT_MATCH = key("n", "match(1)", "change", "Go to the next match, or the next change in a diff")
PREVIOUS_MATCH = key("N", "match(-1)", "previous change", "Go to the previous one", footer=False)
COPY = key("y", "copy", "copy", "Copy what is shown to the clipboard", footer=False)

TRIAL = key("t", "trial", "trial", "Try a candidate on a log, which needs no right answers")
SAMPLE_TRIAL = key("s", "sample_trial", "sample", "Try the sample trial", footer=False)
INIT = key("i", "init", "new suite", "Build a suite from a spreadsheet or a log, or from scratch")
OPEN_PATH = key("O", "open_path", "open file", "Open a suite or a run file by its path")
LOG = key("L", "log", "log", "List the recorded decisions")
HISTORY = key("H", "history", "history", "Plot this suite's runs over time")

OUTCOME = key("o", "filter_outcome", "outcome", "Show only lost, gained or other cases")
CLASS = key("c", "filter_class", "class", "Show only one class")
DEAL = key("b", "deal", "both-pass", "Read a few cases that pass on both sides")
CANDIDATE = key("m", "candidate", "model", "Switch to another candidate")
DECIDE = key("d", "decide", "decide", "Record a go or no-go decision")
EXPORT = key("x", "export", "report", "Write a report: HTML, Markdown, CSV and more")
LABEL = key("l", "label", "label", "Label answers, to measure the judge")
CALIBRATE = key("C", "calibrate", "measure judge", "Measure the judge against your labels")

REVIEW = key("t", "review", "review", "Review the answers on which the two models disagree")
SAVE_SUITE = key("i", "save_suite", "save suite", "Save the reviewed cases as a suite")
FIELDS = key("f", "fields", "fields", "Choose the fields that are compared", footer=False)

EXPLAIN = key("e", "explain", "explain", "Explain the lost case, or a whole group of them")
SAMPLE = key("s", "sample", "sample", "Show the next sample of this case")
VIEW = key("v", "view", "view", "Switch between side-by-side and stacked answers", footer=False)
WORD_DIFF = key(
    "w",
    "word_diff",
    "word diff",
    "Switch between rendered answers and the text as written",
    footer=False,
)
SOURCES = key("c", "sources", "sources", "Show what the answers should rest on", footer=False)
FOLD = key("z", "fold", "unfold", "Show or fold what is folded away")
PAGER = key("V", "pager", "pager", "Read the whole case in $PAGER", footer=False)
ATTACHMENTS = key("O", "attachments", "files", "Open or save the case's images and PDFs")
FIX_EXPECTED = key("f", "fix_expected", "fix expected", "Correct the case's expected value")
HARD = key("h", "hard", "hard", "Mark the case as hard in its file, or unmark it")
ADD_CASE = key("a", "add_case", "add to suite", "Add this shadow pair to the suite as a case")

FIX_PROMPT = key(
    "p", "fix_prompt", "fix prompt", "Edit the candidate's prompt, and try it on what got worse"
)
ATTEMPTS = key("P", "attempts", "attempts", "Compare the prompts tried, and go back to one")
APPLY_PROMPT = key(
    "W", "apply_prompt", "write prompt", "Write the candidate's prompt to the suite, after a diff"
)
CONFIRM = key("F", "confirm", "confirm", "Confirm an exploratory run on the whole suite")
SETTLE = key("E", "settle", "settle", "List the ways to settle an inconclusive run, and start one")
MOVED = key(
    "M", "moved", "what moved", "Show which answers are confused more, or less, than before"
)
STOP = key("S", "stop", "stop", "Stop the run; it can be resumed")
RESUME = key("r", "resume", "resume", "Finish a stopped run, or retry a finished one's errors")
REGRADE = key("R", "regrade", "regrade", "Apply edited checks to the stored answers", footer=False)
EDIT_SUITE = key("ctrl+e", "edit_suite", "edit suite", "Open the suite's file in $EDITOR")
MODEL_SETTINGS = key(
    "ctrl+n", "model_settings", "own server", "Give a model its address, key variable and price"
)
SET_TOLERANCE = key("ctrl+t", "set_tolerance", "set tolerance", "Take the suggested tolerance")
SLICE = key("B", "slice", "by field", "Break the run down by another field, such as language")
ALL_CASES = key("A", "all_cases", "all cases", "Read every case that has finished, changed or not")

REMEDIES = Remedies(
    resume=f"pressing {RESUME.key}",
    raise_cap=f"pressing {RESUME.key} and raising the cap",
    retry_errors=f"pressing {RESUME.key}",
    label=f"pressing {LABEL.key}",
    calibrate=f"pressing {CALIBRATE.key}",
    settle=f"pressing {SETTLE.key}",
    trial="A trial on the log",
    review=f"pressing {REVIEW.key}",
    review_skipped=f"pressing {REVIEW.key}",
    choose_fields=f"pressing {FIELDS.key} in the review",
    call_further=f"pressing {RESUME.key}",
)
