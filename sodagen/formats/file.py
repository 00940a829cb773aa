"""A checks file as it lies on disk, perhaps edited or wholly written by hand. Each format is a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias

import yaml

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Band
from sodagen.checks.metrics import Value
from sodagen.formats.amending import CheckText
from sodagen.formats.blocks import Block
from sodagen.formats.editing import Editor
from sodagen.formats.identity import with_ids
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.soda_text import PERIOD_VARIABLE, quoted, sql_block
from sodagen.formats.state import State, metric_note
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Raw, Term

Printer: TypeAlias = Callable[[Suite], str]


@dataclass(frozen=True)
class SodaFile(ABC):
    version: ClassVar[int]  # of the Soda that runs it
    title: ClassVar[str]
    period_start: ClassVar[Raw]  # as SQL in the file refers to it
    has_parts: ClassVar[bool] = False

    text: str
    dataset: str
    name: str  # for messages
    content: dict[str, Any]

    # Printing

    @classmethod
    @abstractmethod
    def printers(cls, suite: Suite, olds: Sequence["SodaFile"]) -> Iterator[tuple[Suite, Printer]]:
        """For each part its checks, and how to print them so that they fit into the file that is there."""

    def is_apart(self, suite: Suite) -> bool:
        """Whether our filter would change what a person's checks see, or theirs what ours see."""
        if self.state:
            return self.state.apart
        return not any(PERIOD_VARIABLE in text for text in self._filters()) and self._has_own_scope(suite)

    @abstractmethod
    def _filters(self) -> list[str]: ...

    def _has_own_scope(self, suite: Suite) -> bool:
        return bool(self._filters())

    # Reading

    @classmethod
    @abstractmethod
    def dataset_in(cls, content: Mapping[str, Any]) -> str | None:
        """None if the file is in another format."""

    @property
    @abstractmethod
    def table(self) -> str: ...

    @cached_property
    def state(self) -> State | None:
        return State.read(self.text, self.name)

    def metric_notes(self) -> dict[str, str]:
        """Those that still hold. Any other may name a value that a person has taken out of the SQL."""
        return {one.id: metric_note(one.notation, one.sql) for one in self._checks if one.notation}

    def checks(self) -> Iterator[ParsedCheck]:
        return iter(self._checks)

    @cached_property
    def _checks(self) -> list[ParsedCheck]:
        state = self.state or State()
        checks = with_ids(self._without_ids(), state.wrote)
        return [
            replace(one, notation=state.notation_of(one.id, one.sql)) if one.sql else one for one in checks
        ]

    @abstractmethod
    def _without_ids(self) -> Iterator[ParsedCheck]: ...

    @abstractmethod
    def column_types(self) -> dict[str, str]:
        """For each column that its schema check expects, the type; empty where any will do."""

    @abstractmethod
    def filter_of(self, check: ParsedCheck) -> str:
        """The one that it shares with other checks."""

    # Running

    @abstractmethod
    def name_in_source(self) -> str: ...

    def located(self, *path: str) -> Self:
        """For the table at that place: its database if the engine has several, its schema and its name."""
        return self

    @abstractmethod
    def check_lists(self, top: yaml.MappingNode) -> list[tuple[yaml.MappingNode, str]]:
        """Each mapping that may have a list of checks, with the list's key."""

    # Changing one check, and no other byte

    @abstractmethod
    def set_limit(self, text: CheckText, check: ParsedCheck, level: str, band: Band) -> None: ...

    @abstractmethod
    def set_sql(self, text: CheckText, check: ParsedCheck, kind: str, term: Term, dialect: Dialect) -> None:
        """One of Soda's own checks becomes a check in SQL."""

    def rule_key(self, key: str) -> str:
        """For SodaCL's, such as `valid values`."""
        return key

    def rule_value(self, value: Value) -> str:
        return quoted(value)

    @abstractmethod
    def set_types(
        self, editor: Editor, schema: Block, types: Mapping[str, str], gone: Sequence[str]
    ) -> list[Block]:
        """Gives the blocks that it has removed."""


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def set_sql_key(text: CheckText, check: ParsedCheck, key: str, term: Term, dialect: Dialect) -> None:
    for own in (
        () if check.sql else ("samples limit", "function", "columns", "filter", "valid format", *check.rules)
    ):
        text.delete(own)
        text.delete(own.replace(" ", "_"))
    text.set(key, "''")
    text.set_lines([key], sql_block(key, term, dialect, ""))
