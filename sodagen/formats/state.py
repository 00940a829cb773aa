"""What sodagen keeps in a checks file's `#:` comments. docs/regenerating.md describes the format."""

import json
import re
from base64 import b32encode
from collections.abc import Iterator
from datetime import date
from hashlib import sha256
from itertools import groupby
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from sodagen.checks.claims import Statement
from sodagen.errors import InputError
from sodagen.settings.model import Settings

FORMAT = 2
LINE = re.compile(r"[ \t]*#: (\w+) ?(.*?)\s*")
NOTICE = "The `#:` comments let sodagen tell your edits from its own. Soda ignores them."
# The line that states a check's id, in either format, with what sodagen notes there.
ID_LINE = re.compile(
    r"(?m)^(?P<head> *(?:(?:identity: \w*\.|qualifier: )(?P<id>\w+)|- (?P<label>\w+)(?: [<>=b][^#:\n]*)?:))"
    r"(?: +#: (?P<stamp>[\w-]+)(?: accepted=(?P<accepted>[\w,:-]*))?(?: (?P<metric>\w+=[^#\r\n]*\)))?)?"
    r"(?=[ \t]*(?:#|\r?$))"
)
UNKNOWN = "?"  # the stamp of a check that is gone, along with its note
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
    tagged: list[str] = []  # those that a catalog or the model calls personal, for when neither is at hand
    unreadable: dict[str, float] = {}  # the share of a file's cells that could not be read, by column
    fit: str = ""  # a digest of the settings that shape thresholds
    apart: bool = False  # the file has a filter of its own, which our checks must not depend on
    rules: dict[str, Statement] = {}  # sentences, as they were understood
    answers: dict[str, Any] = {}  # the model's
    accepted: dict[str, list[str]] = {}  # for each check that `accept` has changed, the periods
    wrote: dict[str, str] = {}  # for each block, digests of it and of its comment as sodagen wrote them
    metrics: dict[str, str] = {}  # for each check in SQL, `digest=metric`

    @field_validator("period")
    @classmethod
    def _as_settings(cls, period: dict[str, str]) -> dict[str, str]:
        return Settings.model_validate(period).model_dump(include=set(period))

    @field_validator("options")
    @classmethod
    def _valid(cls, options: dict[str, Any]) -> dict[str, Any]:
        Settings.model_validate(options)
        return options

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
                    pairs = (f"{prefix.strip('*')}{entry}".partition("=") for entry in entries)
                    values[key] |= {id_: stamp or UNKNOWN for id_, _, stamp in pairs}
                elif key in cls.model_fields:
                    value = json.loads(rest)
                    values[key] = values.get(key, {}) | value if isinstance(value, dict) else value
            return cls.model_validate(values)._with_notes(text)
        except (ValueError, TypeError, RecursionError) as error:
            place = (
                ".".join(map(str, error.errors()[0]["loc"])) if isinstance(error, ValidationError) else key
            )
            raise InputError(
                f"The `#:` lines at the end of {name} are damaged, at `{place}`. Restore them from git, "
                "or delete them all: every check in the file then counts as yours."
            ) from None

    def _with_notes(self, text: str) -> Self:
        for note in reversed(list(ID_LINE.finditer(text))):
            if note["stamp"] and (id_ := note["id"] or note["label"]) in self.wrote:
                self.wrote[id_] = note["stamp"]
                self.accepted |= {id_: note["accepted"].split(",")} if note["accepted"] else {}
                self.metrics |= {id_: note["metric"]} if note["metric"] else {}
        return self

    def notation_of(self, id_: str, sql: str) -> str:
        """Empty once a person has changed either it or the SQL."""
        text = self.metrics.get(id_, "").partition("=")[2]
        return text if text and self.metrics[id_] == metric_note(text, sql) else ""

    def added_to(self, text: str, newline: str) -> str:
        """What is about one check stands beside it, so that changes to different checks merge in git."""
        wrote, accepted = dict(self.wrote), dict(self.accepted)

        def noted(line: re.Match[str]) -> str:
            if wrote.get(id_ := line["id"] or line["label"], UNKNOWN) == UNKNOWN:
                return line[0]
            days = f"accepted={','.join(accepted.pop(id_))}" if id_ in accepted else ""
            notes, wrote[id_] = (wrote[id_], days, self.metrics.get(id_)), UNKNOWN
            return f"{line['head']}  #: {' '.join(filter(None, notes))}"

        text = ID_LINE.sub(noted, text) + ("" if text.endswith(newline * 2) else newline)
        rest = self.model_copy(update={"wrote": wrote, "accepted": accepted, "metrics": {}})
        return text + "".join(f"#: {line}{newline}" for line in (f"sodagen {NOTICE}", *rest.lines()))

    def lines(self) -> Iterator[str]:
        yield f"format {FORMAT}"
        for key, value in self.model_dump(mode="json", exclude_defaults=True, exclude={"wrote"}).items():
            # An entry a line, so that a change to one makes a small diff.
            parts = (
                [{name: value[name]} for name in sorted(value)]
                if key in ("rules", "answers", "accepted")
                else [value]
            )
            yield from (f"{key} {_one_line(part)}" for part in parts)
        ordered = sorted((PREFIX.match(id_)[0], id_) for id_ in self.wrote)  # type: ignore[index]
        for prefix, ids in groupby(ordered, lambda pair: pair[0]):
            entries = [
                f"{id_.removeprefix(prefix)}={self.wrote[id_]}".removesuffix(f"={UNKNOWN}") for _, id_ in ids
            ]
            for start in range(0, len(entries), 8):
                yield f"wrote {prefix}* {' '.join(entries[start : start + 8])}"


def digest(text: str, length: int = 8) -> str:
    return b32encode(sha256(text.encode()).digest()).decode().lower()[:length]


def metric_note(notation: str, sql: str) -> str:
    return f"{digest(' '.join((notation, *sql.split())), 4)}={notation}"


def without_notes(text: str) -> str:
    return ID_LINE.sub(r"\g<head>", text)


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
