"""SQL that was written for one table, made to read another of the same name, such as its copy in `dev`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import traverse_scope

from sodagen.errors import InputError
from sodagen.formats.reading import VARIABLE
from sodagen.formats.soda_file import SodaFile
from sodagen.sources.base import Source
from sodagen.sql.parsing import parsed
from sodagen.table import Table

NAME_PART = r'"(?:[^"]|"")*"|`[^`]*`|[^.\s]+'


class CannotRedirect(InputError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"It cannot be run on the data that --table names, as {reason}.")


def parts_of_name(name: str) -> list[str]:
    """`a."b.c"` gives a and b.c."""
    parts = re.findall(NAME_PART, name) if re.search('["`]', name) else name.split(".")
    return [part[1:-1].replace('""', '"') if part[:1] in '"`' else part for part in parts]


class Redirect:
    """From the file's own table to `table`. Only names change; every other byte of the SQL stays."""

    def __init__(self, file: SodaFile, source: Source, table: Table) -> None:
        self.file, self.source, self.table = file, source, table
        place = [] if file.name_in_source() == file.table else parts_of_name(file.name_in_source())[:-1]
        # A file by hand need not say in which schema its table is.
        self._catalog, self._schema = ["", "", *place][-2:]

    def as_own(self, table: Table) -> Table:
        """Under the name of the file's own table, for SQL that goes into the file."""
        if self.is_elsewhere is False:
            return table
        return replace(
            table, name=self.file.table, schema=self._schema or None, catalog=self._catalog or None
        )

    @cached_property
    def is_elsewhere(self) -> bool | None:
        """Whether `table` is another than the file's own. None if their names cannot tell."""
        if not (self._schema and self.table.schema):
            return None
        own = (self._own_catalog, self._schema, self.file.table)
        found = (self._catalog_of_table, self.table.schema, self.table.name)
        # sodagen writes names as the engine spells them, and people in any case.
        return own != found if self.file.facts else _folded(own) != _folded(found)

    def where_possible(self, text: str) -> str:
        """For sodagen's own queries. A check that cannot be redirected is an error, and so has none."""
        is_a_file_for_a_file = not (self._schema or self.table.schema)
        if self.is_elsewhere is False or is_a_file_for_a_file:
            return text
        try:
            return self.sql(text, "fragment")
        except CannotRedirect:
            return text

    def sql(self, text: str, kind: Literal["query", "expression", "fragment"]) -> str:
        """A query has to read the table by itself. Soda runs an expression on the table's rows."""
        may_name_table = r"(?i)\bfrom\b" if self._changes_catalog else r"(?is)\bfrom\b.*\$\{"
        if kind != "query" and not (self._is_named_in(text) or re.search(may_name_table, text)):
            return text
        if not (tree := self._tree(text)):
            if kind == "query" or self._is_named_in(text):
                raise CannotRedirect("sodagen cannot read its SQL")
            return text
        tables = list(_tables_in(tree))
        for table in tables:
            self._refuse_hidden_name(table, text)
        own = [table for table in tables if self.is_own(_names(table))]
        reads_named = any(self._is_named_table(_names(table)) for table in tables)
        if reads_named and self.is_elsewhere and (kind == "expression" or (kind == "query" and own)):
            raise CannotRedirect("it would compare that data with itself")
        if kind == "query" and not (own or reads_named):
            raise CannotRedirect("its query reads only other tables or views")
        return self._rewritten(text, tree, own)

    def is_own(self, parts: Sequence[str]) -> bool:
        """Whether this name means the file's own table."""
        catalog, schema, name = _folded(["", "", *parts][-3:])
        if name != self.file.table.casefold() or (self._is_named_table(parts) and self.is_elsewhere):
            return False
        if not schema:
            if f"{self.source.dialect.default_schema}.{self.file.table}" in self._others:
                raise CannotRedirect(f"{name} may stand for either of two tables there")
            return True
        if self._is_named_table(parts):
            return True
        if not self._schema and schema != (self.source.default_schema() or "").casefold():
            raise CannotRedirect(
                f"the file does not say whether {schema}.{name} is its own table, by naming its schema"
            )
        if self._schema and schema != self._schema.casefold():
            return False
        if catalog and not self._own_catalog:
            raise CannotRedirect(f"the file does not say whether its own table is in {catalog}")
        return catalog in ("", self._own_catalog.casefold())

    @cached_property
    def _others(self) -> set[str]:
        """The further tables that sodagen's own checks read."""
        return set(self.file.facts.others) - {self.file.facts.table} if self.file.facts else set()

    @property
    def _own_catalog(self) -> str:
        return self._catalog or self.source.default_catalog() or self.table.database or ""

    @property
    def _catalog_of_table(self) -> str:
        return self.table.catalog or self.table.database or self.source.default_catalog() or ""

    @property
    def _changes_catalog(self) -> bool:
        """Soda connects to the table's catalog, and would look for the other tables there too."""
        return bool(self.source.default_catalog()) and self._own_catalog != self._catalog_of_table

    def _is_named_table(self, parts: Sequence[str]) -> bool:
        catalog, schema, name = ["", "", *parts][-3:]
        found = (self._catalog_of_table, self.table.schema or "", self.table.name)
        is_twin = _folded((schema, name)) == _folded((self._schema, self.file.table))
        meant = (catalog or self._own_catalog, schema, name)
        # Two tables may differ only in letter case.
        return bool(schema) and (meant == found if is_twin else _folded(meant) == _folded(found))

    def _is_named_in(self, text: str) -> bool:
        return bool(re.search(rf"(?i)(?<!\w){re.escape(self.file.table)}(?!\w)", text))

    def _tree(self, text: str) -> exp.Expr | None:
        """Soda's variables give way to names of the same length, so that places in the text hold."""
        tree = parsed(VARIABLE.sub(lambda found: "v" * len(found[0]), text), self.source.dialect.name)
        return None if not tree or tree.find(exp.Command) else tree

    def _refuse_hidden_name(self, table: exp.Table | exp.Column, text: str) -> None:
        if isinstance(table.this, exp.Identifier):
            if "${" in text[_span(table.parts)]:
                raise CannotRedirect("a variable from outside the file names a table in it")
            names = [] if table.name.casefold() == self.file.table.casefold() else [table.name]
        else:
            names = [literal.name for literal in table.find_all(exp.Literal)]
        if any(map(self._is_named_in, names)):
            raise CannotRedirect("it reads the table by a path or a function")

    def _rewritten(self, text: str, tree: exp.Expr, own: Sequence[exp.Table | exp.Column]) -> str:
        dialect = self.source.dialect
        # Whether to read it with FINAL is for the text to say.
        full_name = dialect.print(replace(self.table, merged_on_read=False))
        changes = [(_span(table.parts), full_name) for table in own]
        changes += [
            (span := _span(table.parts), f"{dialect.quote(self._own_catalog)}.{text[span]}")
            for table in tree.find_all(exp.Table)
            if self._changes_catalog and len(table.parts) == 2 and not self.is_own(_names(table))
        ]
        changes += [
            (_span(column.parts[:-1]), dialect.quote(self.table.name))
            for column in tree.find_all(exp.Column)
            if own and column.db and self.is_own(_names(column)[:-1])
        ]
        for span, name in sorted(changes, reverse=True):
            text = text[: span.start] + name + text[span.stop :]
        return text


def _tables_in(tree: exp.Expr) -> Iterator[exp.Table | exp.Column]:
    """Without the names that a WITH gives."""
    # An expression has scopes only as part of a query.
    whole = tree if isinstance(tree, exp.Query) else exp.select(tree.copy())
    try:
        defined = {
            id(table)
            for scope in traverse_scope(whole)
            for table in scope.tables
            if not table.db and table.name.casefold() in _folded(list(scope.cte_sources))
        }
    except SqlglotError:
        raise CannotRedirect("sodagen cannot read its SQL") from None
    yield from (table for table in whole.find_all(exp.Table) if id(table) not in defined)
    # ClickHouse has `x IN table`.
    fields = (test.args.get("field") for test in whole.find_all(exp.In))
    yield from (field for field in fields if isinstance(field, exp.Column))


def _names(node: exp.Table | exp.Column) -> list[str]:
    return [part.name for part in node.parts]


def _folded(names: Sequence[str]) -> list[str]:
    return [name.casefold() for name in names]


def _span(parts: Sequence[exp.Expr]) -> slice:
    if not all("start" in part.meta for part in parts):
        raise CannotRedirect("sodagen cannot read its SQL")
    return slice(parts[0].meta["start"], parts[-1].meta["end"] + 1)
