"""Errors that a user can act on. Each message names the cause and the way out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class SodagenError(Exception):
    exit_code = 2


class InputError(SodagenError):
    """Bad usage, a bad setting or a bad file."""


class ServiceError(SodagenError):
    """A source, a catalog, a required model or Soda could not do its part."""

    exit_code = 3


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


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests near names, with a leading space, or nothing."""
    spelt = {other.casefold(): other for other in known}
    near = [spelt[match] for match in get_close_matches(name.casefold(), spelt, n=3)]
    return f" Did you mean {' or '.join(near)}?" if near else ""
