"""Other ways to say what some engines have no SQL for."""

import re

from sqlglot import exp

from sodagen.errors import InputError
from sodagen.sql.terms import Part, Term, call, chained, native, sql

MOST_ARGUMENTS = 200
IN_ISO_DATE = {"%Y": (1, 4), "%m": (6, 2), "%d": (9, 2)}


class Unsupported(InputError):
    """The engine has no exact form for it."""


def by_ranks(function: str, parts: tuple[Part, ...]) -> Term:
    """`for_median` numbers the rows, so that `median` can take the mean of the middle one or two."""
    if function == "median":
        return sql("AVG(CASE WHEN 2 * place BETWEEN filled AND filled + 2 THEN {0} END)", *parts)
    by = "PARTITION BY {2} " if parts[2] else ""
    place = f"ROW_NUMBER() OVER ({by}ORDER BY CASE WHEN {{1}} IS NULL THEN 1 ELSE 0 END, {{1}})"
    return native(
        f"(SELECT *, {place} AS place, COUNT({{1}}) OVER ({by.strip()}) AS filled FROM {{0}}) AS ranked",
        *parts,
    )


def by_lead(node: exp.Expr) -> exp.Expr:
    """A window of one later row, or of the row whose key is so much higher, as LEAD."""
    spec = node.args.get("spec") if isinstance(node, exp.Window) else None
    if not spec or spec.text("start_side") != "FOLLOWING":
        return node
    key, step = node.args["order"].expressions[0].this.sql(), spec.args["start"].sql()
    by = ", ".join(one.sql() for one in node.args["partition_by"])
    if spec.text("kind") == "ROWS":
        return exp.var(f"LEAD({node.this.this.sql()}, {step}) OVER (PARTITION BY {by} ORDER BY {key})")
    over = f"OVER (PARTITION BY {by}, {key} % {step} ORDER BY {key})"
    return exp.var(
        f"CASE WHEN LEAD({key}) {over} = {key} + {step} THEN LEAD({node.this.this.sql()}) {over} END"
    )


def formatted_date(text: Term, format_: str) -> Term:
    """From the date's ISO text, for engines whose patterns differ from one version to the next."""
    if format_ == "%Y-%m-%d":
        return text
    pieces = filter(None, re.split("(%.)", format_))
    return chained(
        "||",
        (
            sql("SUBSTRING({0}, {1}, {2})", text, *IN_ISO_DATE[one])
            if one in IN_ISO_DATE
            else sql("{0}", one)
            for one in pieces
        ),
    )


def as_one_text(values: tuple[Part, ...], empty: Part = "") -> Term:
    """Each with its length, so that other values give another text."""
    each = [
        sql(
            "COALESCE({0} || ':' || {1}, '-')",
            call("text", sql("LENGTH({0})", call("text", one))),
            call("text", one),
        )
        for one in values
    ]
    parts = [tuple(each[n : n + MOST_ARGUMENTS]) for n in range(0, len(each), MOST_ARGUMENTS)]
    texts = tuple(native("CONCAT({0}, {1})", empty, part) for part in parts)
    return texts[0] if len(texts) == 1 else native("CONCAT({0})", texts)


def rows_of_dates(starts: tuple[Part, ...], name: Part) -> Term:
    rows = " UNION ALL ".join(f"SELECT {{{n}}} AS {{0}}" for n in range(1, len(starts) + 1))
    return native(f"({rows}) AS sodagen_periods", name, *starts)
