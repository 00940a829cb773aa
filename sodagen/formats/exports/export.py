"""What a format must say, for one table's checks to be kept in its file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import ClassVar

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Proposal
from sodagen.common.yaml_text import read_text
from sodagen.errors import InputError
from sodagen.formats.exports.document import Document
from sodagen.formats.exports.notes import Item
from sodagen.formats.loading import MOST_MEGABYTES
from sodagen.formats.state import State
from sodagen.settings.model import Settings
from sodagen.table import Table


class Inexpressible(Exception):
    """It says why the format has no words for a check."""


class Export(ABC):
    title: ClassVar[str]
    key: str  # the table's, in the notes

    @abstractmethod
    def __init__(self, into: Path | None, table: Table, settings: Settings) -> None:
        """Of the table, only its names are known yet."""

    def read(self, path: Path | None) -> None:
        if path and path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        self.path, self.text = path, read_text(path, MOST_MEGABYTES) if path and path.is_file() else ""
        self.document = Document(self.text, str(path or "The file"))

    @abstractmethod
    def column_types(self) -> dict[str, str]:
        """For each column that the file expects, the type; empty where any will do."""

    @abstractmethod
    def ids_taken(self) -> set[str]:
        """With or without their notes. None may stand twice."""

    def vet(self, given: str, table: Table) -> None:  # noqa: B027
        """Refuses a table that has only the name of the one in the file."""

    def repeats(self, check: Proposal) -> bool:
        """Whether a person has written this one already."""
        return False

    @abstractmethod
    def item(self, check: Proposal, suite: Suite) -> Item:
        """It may raise `Inexpressible`."""

    @abstractmethod
    def frame(self, suite: Suite, state: State, types: Mapping[str, str], fresh: set[str]) -> Iterator[Item]:
        """Adds what must stand around the checks, and gives those parts of it that may change later.

        `types` has the columns that are expected now, of which the file has not seen the `fresh` ones.
        """

    def add(self, item: Item) -> None:
        self.document.add(item.place, list(item.noted(self.key)))

    def as_read(self, description: str) -> str:
        return description

    def gaps(self, suite: Suite) -> dict[str, str]:
        """What else it cannot express, and why."""
        return {}

    def further_files(self) -> dict[Path, str]:
        """That the checks need."""
        return {}
