"""A scheduler ends a job with SIGTERM, on which Python would by default clean nothing up."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def _exit(number: int, _: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)  # a second one must not cut the cleaning short
    raise SystemExit(128 + number)


@contextmanager
def exiting_cleanly() -> Iterator[None]:
    """Stops queries and Soda, and removes the copies of rows. A program's own handlers stay as they are."""
    in_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in ENDINGS if in_main and signal.getsignal(number) is signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, _exit)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
