"""SodaCL, for Soda Core 3, in the words that sodagen prints."""

import re
from collections.abc import Iterator, Mapping, Sequence

from sodagen.checks.check import Band
from sodagen.checks.traits import Builtin
from sodagen.common.rounding import plain_number
from sodagen.formats.soda_text import SCHEMA_NAME, Context
from sodagen.formats.yaml_lines import WIDTH, Rule, in_flow, indented, listing
from sodagen.reports.wording import translated
from sodagen.sql.dialect import Dialect
from sodagen.table import vocabulary

SODACL_WORDS = vocabulary(
    "d h m for and between not in warn fail pass change percent last with filter default"
)
COLUMNS, TYPES = "when required column missing", "when wrong column type"
MARGIN = 6  # of a check's keys


def dataset_of(context: Context) -> str:
    """Without its schema, where Soda takes that from its configuration."""
    table, dialect = context.scope.table, context.dialect
    qualified = not dialect.soda_knows_schema and (table.catalog or table.schema != dialect.default_schema)
    names = filter(None, (table.catalog, table.schema, table.name) if qualified else (table.name,))
    return ".".join(name if _is_bare(name, dialect) else dialect.quote(name) for name in names)


def _is_bare(name: str, dialect: Dialect) -> bool:
    return dialect.is_bare(name) and name.lower() not in SODACL_WORDS


def unquoted(name: str) -> str:
    """One that SodaCL cannot parse becomes a string in a template, which Soda fills in after parsing."""
    if re.fullmatch(r"[A-Za-z_][\w$-]*", name) and name not in SODACL_WORDS:
        return name
    escaped = re.sub(r"\W", lambda mark: f"\\u{ord(mark[0]):04x}", name)
    return f"${{'{escaped}'}}"


def expected_columns(types: Mapping[str, str], margin: int) -> Iterator[str]:
    """A column whose type is stated is required too."""
    untyped = [in_flow(name) for name, type_ in types.items() if not type_]
    pairs = [f"{in_flow(name)}: {in_flow(type_)}" for name, type_ in types.items() if type_]
    yield from listing(COLUMNS, untyped, margin=margin) if untyped or not pairs else ()
    yield from listing(TYPES, pairs, "{}", margin) if pairs else ()


def schema_check(types: Mapping[str, str], language: str) -> list[str]:
    return [
        "- schema:",
        f"    name: {translated(SCHEMA_NAME, language)}",
        "    fail:",
        *indented(expected_columns(types, MARGIN + 2), MARGIN),
    ]


def in_braces(head: str, keys: Sequence[Sequence[str]]) -> Iterator[str]:
    """As few lines as keep each key whole. `keys` has the lines of each."""
    line = f"{head} {{"
    for first, *rest in keys:
        is_first = line.endswith("{")
        if not is_first and (rest or len(line + first) + 5 > WIDTH):
            yield f"{line},"
            line = f"    {first}"
        else:
            line += first if is_first else f", {first}"
        for further in rest:
            yield line
            line = f"    {further}"
    yield line + "}"


def builtin_metric(own: Builtin, dialect: Dialect) -> str:
    if not own.columns:
        return own.kind
    name = own.kind if own.kind == "avg" else f"{own.kind}_{'percent' if own.percent else 'count'}"
    return f"{name}({', '.join(dialect.quote(column.name) for column in own.columns)})"


def escaped(rule: Rule) -> Rule:
    """Soda 3 pastes values into SQL as they are."""
    if isinstance(rule, tuple):
        return tuple(value.replace("'", "''") if isinstance(value, str) else value for value in rule)
    return rule


def passing(band: Band, counts: bool = False, is_builtin: bool = False) -> str:
    if band.low is None:
        return "= 0" if band.high == 0 and counts else f"<= {plain_number(band.high or 0)}"
    if band.high is None:
        return "> 0" if band.low == 1 and counts and is_builtin else f">= {plain_number(band.low)}"
    if band.low == band.high != 0:
        return f"= {plain_number(band.low)}"
    return f"between {plain_number(band.low)} and {plain_number(band.high)}"


def alarming(band: Band) -> str:
    if band.low is None:
        return f"> {plain_number(band.high or 0)}"
    if band.low == band.high != 0:
        return f"!= {plain_number(band.low)}"
    return f"< {plain_number(band.low)}" if band.high is None else f"not {passing(band)}"
