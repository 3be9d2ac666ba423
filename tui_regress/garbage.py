"""How often Python collects garbage."""

import gc

_OBJECTS_PER_COLLECTION = 50_000


def collect_rarely() -> None:
    """By default every class of every library is walked many times, as it loads and afterwards."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
