"""What to tell a person about where a run's suite is, and so where their notes will go."""

from collections.abc import Callable
from pathlib import Path

from tui_regress import home
from tui_regress.suite.discover import is_packaged, peek
from tui_regress.suite.whereabouts import SuitePlace


def suite_remark(place: SuitePlace, shown: Callable[[Path], str] = str) -> str | None:
    """None when the suite is where one would expect it. `shown` words a path."""
    path, name = place.path, place.origin.name
    if path is None or (place.found != "missing" and is_packaged(path)):
        return None
    beside = "Explanations and decisions go beside it."
    others = ", ".join(map(shown, place.passed_over[:3]))
    doubt = f" Not taken, since it may only share the name: {others}." if others else ""
    if place.found == "missing":
        return (
            f"The suite {name} was not found, so explanations and decisions go to "
            f"{shown(home.data_dir())}, where colleagues will not see them.{doubt} "
            "To say where it is, open the run with --suite."
        )
    if place.found == "outside-checkout":
        return (
            f"The suite {name} is at {shown(path)}, outside this checkout. {beside}{doubt} "
            "To use another, open the run with --suite."
        )
    found = peek(path)
    if found and place.origin.path and not place.origin.names(found):
        return f"This is a run of {name}, but {shown(path)} is named {found.name}. {beside}"
    return f"Using the suite at {shown(path)}. {beside}" if place.has_moved else None
