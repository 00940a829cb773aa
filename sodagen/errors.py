"""Errors that a user can act on. Each message names the cause and the way out."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class SodagenError(Exception):
    exit_code = 2


class InputError(SodagenError):
    """Bad usage, a bad setting or a bad file."""


class ServiceError(SodagenError):
    """A source, a catalog, a required model or Soda could not do its part."""

    exit_code = 3


class DiskFull(ServiceError):
    """There is no room for what sodagen writes."""


class ModelError(Exception):
    """The model could not give this answer."""


class ModelUnavailable(ModelError):
    """It will give no other either."""


@contextmanager
def missing_extra(extra: str) -> Iterator[None]:
    """Around an import that needs this extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name} is not installed. In sodagen's folder: pip install '.[{extra}]'"
        ) from None


@contextmanager
def naming_full_disk(written: object = None) -> Iterator[None]:
    """Whatever error a full disk has led to, the disk is the cause to tell."""
    try:
        yield
    except Exception as error:
        if isinstance(error, DiskFull) or not _comes_of_full_disk(error):
            raise
        if written:
            raise DiskFull(f"Cannot write {written}: the disk is full. Free some space.") from None
        raise DiskFull(
            f"Cannot write temporary files in {tempfile.tempdir or 'any folder'}: the disk is full. "
            "Free some space, or set TMPDIR to a folder on another disk."
        ) from None


def _comes_of_full_disk(error: BaseException | None) -> bool:
    """Polars and DuckDB give the system's words without its number. A server's words are of its own disk."""
    while error:
        is_local = type(error).__module__.lstrip("_").startswith(("polars", "duckdb"))
        if (is_local or isinstance(error, OSError)) and any(os.strerror(n) in str(error) for n in NO_ROOM):
            return True
        error = error.__context__
    return False


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests near names, with a leading space, or nothing."""
    spelt = {other.casefold(): other for other in known}
    near = [spelt[match] for match in get_close_matches(name.casefold(), spelt, n=3)]
    return f" Did you mean {' or '.join(near)}?" if near else ""
