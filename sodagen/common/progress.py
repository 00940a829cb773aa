"""Remarks and progress. Both go to standard error, so that results can be piped."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")

_console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def remark(text: str) -> None:
    _console.print(text)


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
    return (_console.is_terminal or _console.is_jupyter) and not _console.quiet


def steps(items: Sequence[Item], description: str) -> Iterable[Item]:
    """The items, with a progress bar where a person is watching."""
    return track(items, description, console=_console, transient=True) if _is_watched() else items
