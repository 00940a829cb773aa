"""Python's garbage collector, in a process that is sodagen's own."""

import atexit
import gc


def spare_collections() -> None:
    """By default they take a sixth of the time that the libraries need to load, and a third more at exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
