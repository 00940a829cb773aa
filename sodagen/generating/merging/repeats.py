"""What a check is about, so that none is added which a person has written already."""

from collections.abc import Iterator

from sodagen.formats.parsed import ParsedCheck

ASPECTS = {"valid format": "valid regex"}


def subjects(written: ParsedCheck, periodic: bool) -> Iterator[object]:
    """Two checks that share one of these would say the same, or clash in Soda."""
    columns = frozenset(name.casefold() for name in written.columns)
    if written.name:
        yield "name", written.name
    if written.sql:
        yield "sql", *written.sql.replace('"', "").casefold().split()
    if written.label and (written.sql or written.section == ""):
        yield "label", written.label
    if written.sql or (written.filter and "SODAGEN_" not in written.filter):
        return
    if written.kind == "schema":
        yield "schema"
    elif written.kind == "invalid":
        yield from ((ASPECTS.get(key, key), columns) for key in written.rules if key != "missing values")
    elif written.kind in ("missing", "duplicate"):
        yield written.kind, columns
    # The whole table's size or average says nothing of one period's.
    elif written.section is not None or not periodic:
        yield (
            written.kind,
            columns,
            written.kind == "row_count"
            and written.limits.get("fail", "> 0") in ("> 0", ">= 1")
            and len(written.limits) < 2,
        )
