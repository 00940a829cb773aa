"""Long SQL on several lines: a clause on each, and a long clause broken where it binds loosest."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import sqlglot
from sqlglot import TokenType

# Where a long text starts a new line, and where it may. No name or literal holds a NUL.
CLAUSE, GAP = "\0c", "\0g"
CLAUSES = {TokenType[name] for name in ("FROM", "WHERE", "GROUP_BY", "HAVING", "LEFT", "CROSS", "UNION")}
# The words that a line may start with, and how tightly each binds. After a comma it is 0.
BINDING = {"WHEN": 1, "ELSE": 1, "OR": 2, "AND": 3, "+": 4, "-": 4, "*": 5, "/": 5}


def with_breaks(text: str, dialect: str) -> str:
    """A template, with the marks in place of some spaces."""
    tokens = sqlglot.tokenize(text, dialect)
    for place, token in reversed(list(enumerate(tokens))[1:]):
        is_clause = token.token_type in CLAUSES and tokens[max(0, place - 3)].text != "EXTRACT"
        is_gap = token.text in BINDING or tokens[place - 1].token_type is TokenType.COMMA
        if (is_clause or is_gap) and text[token.start - 1] == " ":
            text = text[: token.start - 1] + (CLAUSE if is_clause else GAP) + text[token.start :]
    return text


def on_lines(marked: str, width: int) -> Iterator[str]:
    """A subquery's clauses are indented, and so is the rest of a long one."""
    depth = 0
    # A FROM that ends its query, and names just one thing, needs no line of its own.
    for clause in re.sub(rf"{CLAUSE}(?=FROM \w+(\)|$))", GAP, marked).split(CLAUSE):
        first, *rest = _wrapped(clause.split(GAP), width - 2 * depth - 2)
        yield from ("  " * depth + line for line in (first, *(f"  {line}" for line in rest)))
        depth = max(0, depth + clause.count("(") - clause.count(")"))


def _wrapped(parts: Sequence[str], width: int) -> list[str]:
    if len(line := " ".join(parts)) <= width or len(parts) == 1:
        return [line]
    # A bracket in a literal is counted too, which can only move a break to another gap.
    depths = accumulate(p.count("(") - p.count(")") + p.count("CASE") - p.count(" END") for p in parts)
    gaps = [(depth, BINDING.get(p.partition(" ")[0], 0)) for depth, p in zip(depths, parts[1:], strict=False)]
    loosest = min(gaps)
    cuts = [0, *(place for place, gap in enumerate(gaps, 1) if gap == loosest), len(parts)]
    lines: list[str] = []
    for start, end in pairwise(cuts):
        first, *rest = _wrapped(parts[start:end], width)
        if lines and not rest and len(lines[-1]) + len(first) < width:
            first = f"{lines.pop()} {first}"
        lines += [first, *rest]
    return lines
