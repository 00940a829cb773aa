"""The queries of a dbt project and of folders of SQL, by name."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import sqlglot
from jinja2 import ChainableUndefined
from jinja2.sandbox import SandboxedEnvironment
from sqlglot import exp
from sqlglot.errors import SqlglotError

from sodagen.catalogs.dbt_project import Project
from sodagen.errors import InputError
from sodagen.settings.dbt_manifest import manifest_nodes, table_name
from sodagen.settings.model import Settings

MOST_FILES, MOST_BYTES = 20_000, 1_000_000


@dataclass(frozen=True)
class Query:
    name: str
    text: str
    is_model: bool  # of dbt, whose schemas depend on the target

    def statements(self, dialect: str) -> tuple[exp.Expr, ...]:
        """None, if it cannot be read. The trees are shared, so they must not be changed."""
        return _statements(self.text, dialect)


def queries_of(settings: Settings) -> list[Query]:
    found = [Query(path.stem, _text(path), False) for path in _files(filter(None, [settings.readers]))]
    return found if settings.no_catalog else [*found, *_models(settings)]


def _models(settings: Settings) -> Iterator[Query]:
    with manifest_nodes(settings) as nodes:
        models = [node for node in nodes.values() if node.get("resource_type") == "model"]
        for node in (model for model in models if model.get("language", "sql") == "sql"):
            text = node.get("compiled_code") or node.get("raw_code") or ""
            yield Query(table_name(node) or node["name"], text, True)
    if settings.dbt_project and not models:
        folders = filter(Path.is_dir, Project(settings).folders("model-paths", "models"))
        yield from (Query(path.stem, _text(path), True) for path in _files(folders))


def _files(places: Iterable[Path]) -> Iterator[Path]:
    for place in places:
        if not place.exists():
            raise InputError(f"`readers` names {place}, which does not exist. Name a folder of SQL files.")
        found = [place] if place.is_file() else sorted(filter(Path.is_file, place.rglob("*.[sS][qQ][lL]")))
        if len(found) > MOST_FILES:
            raise InputError(f"{place} has over {MOST_FILES:,} SQL files. Name a folder with fewer.")
        # A larger one is a dump of data.
        yield from (path for path in found if path.stat().st_size <= MOST_BYTES)


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")


def downstream(table: str, queries: Iterable[Query]) -> list[Query]:
    """Those that name the table, or name one that does. A large project is not worth parsing whole."""
    by_word: dict[str, list[Query]] = {}
    for query in queries:
        for word in _words(query.text):
            by_word.setdefault(word, []).append(query)
    found, names = dict[Query, None](), [table]
    for name in names:
        word = max(re.findall(r"\w+", name.casefold()), key=len, default="")
        new = [query for query in by_word.pop(word, ()) if query not in found]
        found |= dict.fromkeys(new)
        names += [query.name for query in new]
    return list(found)


@lru_cache(MOST_FILES)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.casefold()))


class _Macro(ChainableUndefined):
    """One that only dbt could run. It stands for a value of which nothing is known."""

    def __call__(self, *given: Any, **named: Any) -> Self:  # type: ignore[override]
        return self

    def __str__(self) -> str:
        return "NULL"


DBT: Mapping[str, Any] = {
    "ref": lambda *names, **_: names[-1],
    "source": lambda _, name: name,
    "config": lambda *_, **__: "",
    "var": lambda name, default=None: name if default is None else default,
}


@lru_cache(1000)
def _statements(text: str, dialect: str) -> tuple[exp.Expr, ...]:
    with suppress(Exception):  # a template can raise anything
        if re.search(r"\{[{%#]", text):
            jinja = SandboxedEnvironment(undefined=_Macro, extensions=["jinja2.ext.do"])
            text = jinja.from_string(text).render(DBT)
    with suppress(SqlglotError, RecursionError):
        trees = tuple(tree for tree in sqlglot.parse(text, dialect=dialect) if tree)
        for name in (one for tree in trees for one in tree.find_all(exp.Identifier)):
            name.set("this", name.name.casefold())
        return trees
    return ()
