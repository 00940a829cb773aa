"""The lock file: what sodagen wrote into a checks file, as data. docs/regenerating.md describes it."""

import json
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from sodagen.checks.check import Band, Family, Limits, Origin, check_key
from sodagen.checks.claims import Statement
from sodagen.common.yaml_text import read_text
from sodagen.errors import InputError
from sodagen.settings.model import Settings

FORMAT = 1
ENDING = ".lock.json"
TWINS = {".yml": ".yaml", ".yaml": ".yml"}
MOST_MEGABYTES = 20
BY_LINE = ("rules", "answers", "frame", "checks")


class Locked(BaseModel):
    """One check, as sodagen last wrote it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    # Of a check that a person has deleted, or made measure something else, little more is kept than that.
    # `yours` is one that sodagen never wrote, and is here for its accepted periods.
    status: Literal["written", "edited", "deleted", "yours"] = "written"
    name: str = ""
    warn: Band | None = None
    fail: Band | None = None
    evidence: str = ""
    metric: dict[str, Any] | None = None
    digest: str = ""  # of what it measures, in the file's own words
    columns: tuple[str, ...] = ()
    topic: str = ""
    family: Family = Family.VALIDITY
    origin: Origin = Origin.RULES
    catches: tuple[str, ...] = ()  # injected faults
    accepted: tuple[str, ...] = ()  # periods
    shows: tuple[str, ...] = ()  # of an edited check, the columns whose values sodagen had put into it
    formerly: str = ""  # its id in an earlier release

    @property
    def limits(self) -> Limits:
        return Limits(self.warn, self.fail)

    def reduced(self, status: str, **more: Any) -> "Locked":
        """Without the values, which a person may have meant to take out of git."""
        kept = self.model_dump(include={"columns", "topic", "accepted", "shows", "formerly"})
        return Locked.model_validate(kept | more | {"status": status})


class Facts(BaseModel):
    """What running the checks needs to know. A suite or a contract states it too."""

    model_config = ConfigDict(extra="forbid")

    table: str = ""
    file: str | None = None  # that the table was read from
    period: dict[str, str] = {}  # the settings that say what one is
    options: dict[str, Any] = {}  # given once, and in force until given anew
    others: dict[str, str] = {}  # each further table that checks read, and its file or full name
    unreadable: dict[str, float] = {}  # the share of a file's cells that could not be read, by column

    @field_validator("period")
    @classmethod
    def _as_settings(cls, period: dict[str, str]) -> dict[str, str]:
        return Settings.model_validate(period).model_dump(include=set(period))

    @field_validator("options")
    @classmethod
    def _are_settings(cls, options: dict[str, Any]) -> dict[str, Any]:
        Settings.model_validate(options)
        return options


class Lock(Facts):
    engine: str = ""  # whose SQL the checks are in
    calendar: dict[str, Any] | None = None  # how rows fall into periods, for a run's look at the past
    upstream: list[str] = []  # the tables that it is made from
    personal: list[str] = []  # columns
    tagged: list[str] = []  # those that a catalog or the model calls personal, for when neither is at hand
    settings: dict[str, Any] = {}  # that shaped the checks, wherever they were set
    own_filter: bool = False  # the file has a person's filter, which our checks must not depend on
    is_from_notes: bool = False  # of an earlier release, which did not keep all of this
    unlisted: list[str] = []  # columns that are no news, though the schema check does not name them
    header: list[str] = []  # our comment about the whole table
    rules: dict[str, Statement] = {}  # sentences, as they were understood
    answers: dict[str, Any] = {}  # the model's
    frame: dict[str, str] = {}  # a digest of each filter, variable and type that we wrote around the checks
    checks: dict[str, Locked] = {}  # by id

    @property
    def ids(self) -> dict[str, str]:
        """By key, of the checks that sodagen has written at some time."""
        ours = ((id_, one) for id_, one in self.checks.items() if one.status != "yours")
        return {check_key(one.columns, one.topic) if one.topic else id_: id_ for id_, one in ours}

    @property
    def accepted(self) -> dict[str, tuple[str, ...]]:
        return {id_: one.accepted for id_, one in self.checks.items() if one.accepted}

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    @classmethod
    def parse(cls, text: str, name: str) -> Self:
        try:
            data = json.loads(text.removeprefix("\ufeff"))
            if (version := data.pop("format")) > FORMAT:
                raise InputError(f"{name} has format {version}, from a later sodagen. Upgrade sodagen.")
            return cls.model_validate(data)
        except json.JSONDecodeError as error:
            cause = f"line {error.lineno} is not valid JSON"
        except ValidationError as error:
            cause = problem_in(error)
        except (AttributeError, KeyError, TypeError, RecursionError):
            cause = "it does not state its format"
        raise InputError(
            f"{name} is damaged: {cause}. Restore it from git, "
            "or delete it: every check then counts as yours."
        )

    def text(self) -> str:
        """An empty line between two entries lets git merge changes to both."""
        return "{\n" + ",\n\n".join(self._entries()) + "\n}\n"

    def _entries(self) -> Iterator[str]:
        yield f'"format": {FORMAT}'
        for key, value in self.model_dump(mode="json", exclude_defaults=True).items():
            if key in BY_LINE:
                lines = (f"  {_one_line(name)}: {_one_line(value[name])}" for name in sorted(value))
                yield f'"{key}": {{\n' + ",\n\n".join(lines) + "\n}"
            else:
                yield f'"{key}": {_one_line(value)}'


def _one_line(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


def problem_in(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"at `{'.'.join(map(str, first['loc']))}`, {first['msg'].removeprefix('Value error, ')}"


def lock_path(checks: Path) -> Path:
    return checks.with_name((checks.stem if checks.suffix.lower() in TWINS else checks.name) + ENDING)


def refuse_shared_lock(checks: Path) -> None:
    if (ending := TWINS.get(checks.suffix.lower())) and (twin := checks.with_suffix(ending)).exists():
        raise InputError(
            f"{checks} and {twin} would share {lock_path(checks).name}. Give one of them another name."
        )


def lock_text(path: Path) -> str:
    """Empty if there is none."""
    return read_text(path, MOST_MEGABYTES) if path.is_file() else ""


def period_label(period: date | None) -> str:
    return str(period or "table")
