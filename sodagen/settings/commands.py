"""The options that make a printed command mean what it meant where it was printed."""

import os
import re
from collections.abc import Mapping
from typing import Any

from sodagen.settings.model import Settings, variable_for
from sodagen.settings.project import STORE_FILE

SECRET = re.compile(r"(?i)[\w.]*(password|pwd|token|secret)[\w.]*=")


def place_options(settings: Settings, options: Mapping[str, Any], anywhere: bool = False) -> list[str]:
    """Those that were given or, for a command that is pasted `anywhere`, all. They hold no password."""
    store = settings.store.get_secret_value().strip() if settings.store else STORE_FILE
    project, source = (
        settings.project.resolve(),
        settings.source.get_secret_value() if settings.source else "",
    )
    values = {
        "project": str(project),
        "store": store if "://" in store else str(project / store),
        "source": source.strip(),
    }
    words = list[str]()
    for name, value in values.items():
        is_given = options.get(name) or (anywhere and os.environ.get(variable_for(name)))
        shown = _without_secrets(value)
        # What the project's own files have is left to them, if a password is part of it.
        if value and (is_given or (anywhere and name != "source" and shown == value)):
            words += [f"--{name}", shown]
    return words


def _without_secrets(url: str) -> str:
    scheme, marked, rest = url.partition("://")
    if not marked:
        return url
    place, mark, query = (*re.split(r"(\?|/;)(?=[\w.]+=)", rest, maxsplit=1), "", "")[:3]
    login, at, address = place.rpartition("@")
    gap = ";" if mark == "/;" else "&"
    kept = gap.join(pair for pair in query.split(gap) if not SECRET.search(pair))
    # An @ there may end a password that has a ? in it.
    if "@" in query and ":" in address and "/" not in address:
        return f"{scheme}://{address.partition(':')[0]}@{query.rpartition('@')[2].partition('?')[0]}"
    return f"{scheme}://{login.partition(':')[0]}{at}{address}{mark if kept else ''}{kept}"
