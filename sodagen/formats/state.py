"""What sodagen keeps in a checks file's last comment lines. docs/regenerating.md describes the format."""

import json
import re
from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from sodagen.checks.claims import Statement
from sodagen.errors import InputError

FORMAT = 2
LINE = re.compile(r"[ \t]*#: (\w+) ?(.*?)\s*")
NOTICE = "The lines below let sodagen tell your edits from its own. Soda ignores them."
PREFIX = re.compile(r"(?:.*(?:__|/))?")


class State(BaseModel):
    model_config = ConfigDict(extra="forbid")

    table: str = ""
    file: str | None = None  # that the table was read from
    engine: str = ""  # whose SQL the checks are in; format 1 does not say
    period: dict[str, str] = {}  # the settings that say what one is
    options: dict[str, Any] = {}  # given once, and in force until given anew
    others: dict[str, str] = {}  # each further table that checks read, and its file or full name
    personal: list[str] = []  # columns
    tagged: list[str] = []  # those that a catalog calls personal, for when it is not at hand
    fit: str = ""  # a digest of the settings that shape thresholds
    apart: bool = False  # the file has a filter of its own, which our checks must not depend on
    rules: dict[str, Statement] = {}  # sentences, as they were understood
    answers: dict[str, Any] = {}  # the model's
    accepted: dict[str, list[str]] = {}  # for each check that `accept` has changed, the periods
    wrote: dict[str, str] = {}  # for each piece, digests of it and of its comment as sodagen wrote them

    @classmethod
    def read(cls, text: str, name: str) -> Self | None:
        lines = [found.groups() for line in text.split("\n") if (found := LINE.fullmatch(line))]
        versions = [rest for key, rest in lines if key == "format"]
        if not versions and not any(key == "wrote" for key, _ in lines):
            return None
        if versions and versions[0].isdigit() and int(versions[0]) > FORMAT:
            raise InputError(f"{name} has format {versions[0]}, from a later sodagen. Upgrade sodagen.")
        values: dict[str, Any] = {"wrote": {}}
        try:
            for key, rest in lines:
                if key == "wrote":
                    prefix, *entries = rest.split()
                    values[key] |= dict(f"{prefix.strip('*')}{entry}".rsplit("=", 1) for entry in entries)
                elif key in cls.model_fields:
                    value = json.loads(rest)
                    values[key] = values.get(key, {}) | value if isinstance(value, dict) else value
            return cls.model_validate(values)
        except (ValueError, TypeError, RecursionError, ValidationError):
            raise InputError(
                f"The `#:` lines at the end of {name} are damaged. Restore them from git, "
                "or delete them all: every check in the file then counts as yours."
            ) from None

    def lines(self) -> Iterator[str]:
        yield f"#: sodagen {NOTICE}"
        yield f"#: format {FORMAT}"
        for key, value in self.model_dump(mode="json", exclude_defaults=True, exclude={"wrote"}).items():
            # An entry a line, so that a change to one makes a small diff.
            parts = (
                [{name: value[name]} for name in sorted(value)]
                if key in ("rules", "answers", "accepted")
                else [value]
            )
            yield from (f"#: {key} {_one_line(part)}" for part in parts)
        ordered = sorted((PREFIX.match(id_)[0], id_) for id_ in self.wrote)  # type: ignore[index]
        for prefix, ids in groupby(ordered, lambda pair: pair[0]):
            entries = [f"{id_.removeprefix(prefix)}={self.wrote[id_]}" for _, id_ in ids]
            for start in range(0, len(entries), 8):
                yield f"#: wrote {prefix}* {' '.join(entries[start : start + 8])}"


def period_label(period: date | None) -> str:
    return str(period or "table")


def is_state(line: str) -> bool:
    found = LINE.fullmatch(line.rstrip("\r\n"))
    return bool(found and found[1] in (*State.model_fields, "format", "sodagen"))


def _one_line(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    text = text if text.isprintable() else json.dumps(value)
    # Soda must find no template in it.
    return re.sub(r"\$(?=\{)|(?<=\{)[%#]", lambda mark: f"\\u{ord(mark[0]):04x}", text)
