"""What a check is about, so that none is added which a person has written already."""

from collections.abc import Iterator

from sqlglot import TokenType

from sodagen.formats.parsed import ParsedCheck
from sodagen.sql.parsing import tokens_of

ASPECTS = {"valid format": "valid regex"}


def subjects(check: ParsedCheck, periodic: bool, dialect: str) -> Iterator[object]:
    """Two checks that share one of these would say the same, or clash in Soda."""
    columns = frozenset(name.casefold() for name in check.columns)
    if check.name:
        yield "name", check.name
    if check.sql:
        tokens = tokens_of(check.sql, dialect)
        words = [one.text if one.token_type is TokenType.STRING else one.text.casefold() for one in tokens]
        yield "sql", *(words or [check.sql])
    if check.label and (check.sql or check.section == ""):
        yield "label", check.label
    if check.sql or (check.filter and "SODAGEN_" not in check.filter):
        return
    if check.kind == "schema":
        yield "schema"
    elif check.kind == "invalid":
        yield from ((ASPECTS.get(key, key), columns) for key in check.rules if key != "missing values")
    elif check.kind in ("missing", "duplicate"):
        yield check.kind, columns
    # The whole table's size or average says nothing of one period's.
    elif check.section is not None or not periodic:
        yield (
            check.kind,
            columns,
            check.kind == "row_count"
            and check.limits.get("fail", "> 0") in ("> 0", ">= 1")
            and len(check.limits) < 2,
        )
