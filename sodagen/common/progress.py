"""Remarks and progress. Both go to standard error, so that results can be piped."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stderr
from io import StringIO
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")
MOST_THREADS = 4

# In a notebook Rich would draw with widgets, which leave gaps and errors behind when they close.
_console = Console(
    stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True, force_jupyter=False
)
_listeners: list[list[str]] = []


def remark(text: str, end: str = "\n") -> None:
    for lines in () if _console.quiet else _listeners:
        lines.append(text)
    _console.print(text, end=end)


@contextmanager
def heard() -> Iterator[list[str]]:
    """Gives the remarks that are made meanwhile, for a page to repeat."""
    _listeners.append([])
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()


@contextmanager
def captured() -> Iterator[StringIO]:
    """Holds remarks back, and shows no progress."""
    with redirect_stderr(StringIO()) as text:
        yield text


@contextmanager
def quiet() -> Iterator[None]:
    """For a first pass over what will be read again, and remarked on then."""
    before, _console.quiet = _console.quiet, True
    try:
        yield
    finally:
        _console.quiet = before


def working(description: str) -> AbstractContextManager[object]:
    """A spinner, for one long step."""
    return _console.status(description) if _is_watched() else nullcontext()


def _is_watched() -> bool:
    return sys.stderr.isatty() and not _console.quiet


def steps(items: Sequence[Item], description: str) -> Iterable[Item]:
    """The items, with a progress bar where a person is watching."""
    return track(items, description, console=_console, transient=True) if _is_watched() else items


def cores() -> int:
    """Those that this process may keep busy."""
    given = os.environ.get("POLARS_MAX_THREADS", "")
    return (given.isdecimal() and int(given)) or os.cpu_count() or 1


def side_by_side(
    work: Callable[..., Item], jobs: Sequence[tuple[Any, ...]], description: str
) -> Iterator[Item]:
    """In order. Threads help, as Polars lets others run while it computes."""
    if (threads := min(MOST_THREADS, cores())) == 1:
        # Polars keeps compiled patterns for each thread, so a new one would compile them all again.
        yield from (work(*job) for job in steps(jobs, description))
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from (
            future.result() for future in steps([pool.submit(work, *job) for job in jobs], description)
        )
    finally:
        pool.shutdown(cancel_futures=True)
