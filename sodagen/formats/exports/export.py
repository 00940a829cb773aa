"""One table's checks in a file of another program, which may hold other tables too."""

import re
from abc import abstractmethod
from collections.abc import Collection, Sequence
from copy import copy
from pathlib import Path
from typing import Self

from sodagen.checks.check import Check
from sodagen.common.text import digest
from sodagen.common.yaml_text import read_text
from sodagen.errors import InputError
from sodagen.formats import older
from sodagen.formats.document import Document
from sodagen.formats.file import ChecksFile
from sodagen.formats.lock import MOST_MEGABYTES, Lock, lock_text
from sodagen.formats.soda_text import Context
from sodagen.settings.model import Settings
from sodagen.table import Table


def key_for(name: str) -> str:
    """It also names anchors, which must be ASCII."""
    plain = re.sub(r"[^a-z0-9_]+", "_", name.lower()).strip("_")
    return plain if plain == name.lower() else f"{plain or 'table'}_{digest(name, 4)}"


class Export(ChecksFile):
    key: str  # the table's, in the names of its tests, anchors and lock
    path: Path | None
    lock_path: Path | None

    @abstractmethod
    def __init__(self, into: Path | None, table: Table, settings: Settings) -> None:
        """Of the table, only its names are known yet."""

    @classmethod
    @abstractmethod
    def locks_of(cls, path: Path, document: Document) -> dict[str, Lock]:
        """By key, of the tables that have checks in that file."""

    def _read(self, path: Path | None) -> None:
        if path and path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        self.path, self.text = path, read_text(path, MOST_MEGABYTES) if path and path.is_file() else ""
        self.name, self.lock = str(path or "The file"), None
        self.document = Document(self.text, self.name)

    def _read_lock(self, path: Path | None) -> None:
        locked = lock_text(path) if path else ""
        self.lock_path, self.saved = path, {self.path: self.text, path: locked} if path and self.path else {}
        found = older.converted_export(self, self.key)
        # A lock whose checks are all gone with their file says nothing about a new one.
        if not found.lock and locked and (self.entries or self.frame):
            found = self.changed(self.text, Lock.parse(locked, str(path)))
        self._take(found.text, found.document, found.lock)

    def _take(self, text: str, document: Document, lock: Lock | None) -> None:
        self.text, self.document, self.lock = text, document, lock
        for cached in ("entries", "frame"):
            vars(self).pop(cached, None)

    def changed(self, text: str, lock: Lock | None) -> Self:
        other = copy(self)
        other._take(text, self.document if text == self.text else Document(text, self.name), lock)
        return other

    def texts(self) -> dict[Path, str]:
        assert self.path and self.lock_path
        return {self.path: self.text} | ({self.lock_path: self.lock.text()} if self.lock else {})

    def _id_of(self, label: str) -> str:
        checks = self.lock.checks if self.lock else {}
        renamed = (id_ for id_, one in checks.items() if one.formerly == label)
        return label if label in checks else next(renamed, label)

    def vet(self, given: str, table: Table) -> None:
        """Refuses a table that has only the name of the one in the file."""

    def repeats(self, checks: Sequence[Check], others: Collection[str], context: Context) -> set[str]:
        return {check.id for check in checks if self.has_already(check)}

    @abstractmethod
    def has_already(self, check: Check) -> bool:
        """Whether a person has written this one."""

    def gaps(self, context: Context) -> dict[str, str]:
        """What else it cannot express, and why."""
        return {}

    def further_files(self) -> dict[Path, str]:
        """That the checks need."""
        return {}
