"""A SodaCL file or a contract as it lies on disk, perhaps edited or wholly written by hand."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice, takewhile
from pathlib import Path
from typing import Any, Self

from sodagen.common.yaml_text import compose, read_text, value_of
from sodagen.errors import InputError
from sodagen.formats.identity import with_ids
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.state import State

MOST_MEGABYTES = 20
SECTION = re.compile(r"(?s)checks for (.+?)(?: \[(.*)\])?")


def part_paths(first: Path) -> Iterator[Path]:
    """Where a long contract's parts lie."""
    yield first
    yield from (first.with_suffix(f".{number}{first.suffix}") for number in count(2))


def table_in(dataset: str) -> str:
    """The last part of SodaCL's `schema.table`, without its quotes."""
    name: str = re.findall(r'"(?:[^"]|"")*"|`[^`]*`|[^.]+', dataset)[-1]
    return name[1:-1].replace('""', '"') if name[0] in '"`' else name


@dataclass(frozen=True)
class SodaFile:
    text: str
    version: int
    dataset: str
    name: str  # for messages
    content: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_text(path, MOST_MEGABYTES), str(path))

    @classmethod
    def parse(cls, text: str, name: str = "The file") -> Self:
        node = compose(text, name)
        top = value_of(node, name) if node else None
        if isinstance(top, dict) and isinstance(top.get("dataset"), str):
            return cls(text, 4, top["dataset"], name, top)
        for key in top if isinstance(top, dict) else ():
            if header := SECTION.fullmatch(key):
                return cls(text, 3, header[1], name, top)  # type: ignore[arg-type]
        if isinstance(top, dict) and any(key.startswith("for each") for key in top):
            raise InputError(
                f"{name} has only `for each` sections. Add one `checks for TABLE`, to say where they run."
            )
        raise InputError(f"{name} is neither SodaCL (`checks for ...`) nor a contract (`dataset: ...`).")

    @property
    def table(self) -> str:
        return self.dataset.split("/")[-1] if self.version == 4 else table_in(self.dataset)

    @cached_property
    def state(self) -> State | None:
        return State.read(self.text, self.name)

    def checks(self) -> Iterator[ParsedCheck]:
        return iter(self._checks)

    @cached_property
    def _checks(self) -> list[ParsedCheck]:
        return list(with_ids(self._without_ids(), self.state.wrote if self.state else ()))

    def _without_ids(self) -> Iterator[ParsedCheck]:
        if self.version == 3:
            for key, items in self.content.items():
                if header := SECTION.fullmatch(key):
                    yield from (ParsedCheck.in_sodacl(item, header[1], header[2]) for item in _listed(items))
            return
        yield from (
            ParsedCheck.in_contract(item, self.dataset) for item in _listed(self.content.get("checks"))
        )
        for column in _listed(self.content.get("columns")):
            for item in _listed(column.get("checks") if isinstance(column, dict) else None):
                yield ParsedCheck.in_contract(item, self.dataset, column)

    def column_types(self) -> dict[str, str]:
        """Those that its schema check expects."""
        if self.version == 4:
            columns = (c for c in _listed(self.content.get("columns")) if isinstance(c, dict))
            return {
                str(column.get("name")): str(column["data_type"])
                for column in columns
                if "data_type" in column
            }
        return {name: str(type_) for check in self.checks() for name, type_ in check.types.items()}

    def for_duckdb(self, schema: str) -> Self:
        """A contract's path has one level more on engines that have several databases."""
        if self.version == 3:
            return self
        dataset = f"{self.dataset.split('/')[0]}/{schema}/{self.table}"
        line = f"dataset: {json.dumps(dataset, ensure_ascii=False)}"
        return replace(self, text=re.sub(r"(?m)^dataset:.*$", lambda _: line, self.text), dataset=dataset)


def parts_of(first: Path) -> Iterator[tuple[Path, SodaFile]]:
    """The file and, if it is a contract, the further parts that lie beside it."""
    file = SodaFile.read(first)
    yield first, file
    for path in takewhile(Path.is_file, islice(part_paths(first), 1, None)) if file.version == 4 else ():
        if (part := SodaFile.read(path)).dataset != file.dataset:
            return
        yield path, part


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
