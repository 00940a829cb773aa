"""The few facts that `run` needs, as variables of a suite or a contract, so that it runs without its lock."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from sodagen.common.text import TEMPLATE_MARK
from sodagen.errors import InputError
from sodagen.formats.lock import Facts, problem_in
from sodagen.sources.files import READING

PREFIX = "SODAGEN_"
TABLE_VARIABLE = f"{PREFIX}TABLE"
OWN, OPTIONS = ("table", "file", "others", "unreadable"), (*READING, "timezone", "personal_columns")
IN_JSON = ("others", "unreadable", "text_columns", "personal_columns")


def as_variables(facts: Facts) -> Iterator[tuple[str, str]]:
    grain = facts.period.get("grain", "day")
    values = {name: getattr(facts, name) for name in OWN} | {
        name: facts.options.get(name) for name in OPTIONS
    }
    for name, value in (values | {"grain": None if grain == "day" else grain}).items():
        text = json.dumps(value, ensure_ascii=False) if name in IN_JSON else str(value)
        # Soda would evaluate such a mark, so that fact is in the lock alone.
        if value and not TEMPLATE_MARK.search(text):
            yield PREFIX + name.upper(), text


def facts_in(variables: Mapping[str, str], lock: Facts | None, name: str) -> Facts | None:
    """Where the two differ, the file is right, since that is what a person edits."""
    if TABLE_VARIABLE not in variables:
        return lock
    facts: dict[str, Any] = (lock or Facts()).model_dump(include=set(Facts.model_fields))
    try:
        for key in (*OWN, *OPTIONS, "grain"):
            if text := variables.get(PREFIX + key.upper()):
                holder = facts if key in OWN else facts["options" if key in OPTIONS else "period"]
                holder[key] = json.loads(text) if key in IN_JSON else text
        if lock and (named := lock.options.get("personal_columns")):
            facts["options"]["personal_columns"] = [
                *dict.fromkeys((*named, *facts["options"]["personal_columns"]))
            ]
        return Facts.model_validate(facts)
    except ValidationError as error:
        raise InputError(
            f"A {PREFIX} variable of {name} is wrong: {problem_in(error)}. Correct it."
        ) from None
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{PREFIX}{key.upper()} in {name} is not valid JSON. Correct it.") from None
