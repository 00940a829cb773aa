"""A regular expression as T-SQL's LIKE conditions, where those say the very same."""

from collections.abc import Callable, Sequence
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from sodagen.sql.substitutes import Unsupported
from sodagen.sql.terms import Part, Term, chained, sql

MOST_BRANCHES = 8  # one within another
Item = tuple[Any, Any]  # as Python's parser gives them
ANYTHING: Item = (_parser.MAX_REPEAT, (0, _parser.MAXREPEAT, [(_parser.ANY, None)]))


def matches_by_like(text: Part, pattern: str) -> Term:
    """`text` must have a binary collation, or a range such as A-Z would take in other letters."""
    items: list[Item] = list(_parser.parse(pattern))
    items = items[1:] if items[:1] == [(_parser.AT, _parser.AT_BEGINNING)] else [ANYTHING, *items]
    items = items[:-1] if items[-1:] == [(_parser.AT, _parser.AT_END)] else [*items, ANYTHING]
    try:
        return _condition(text, [], items, 0)
    except LookupError:
        raise Unsupported(f"SQL Server has no regular expressions, and LIKE cannot say {pattern}.") from None


def _condition(text: Part, before: Sequence[str], items: Sequence[Item], depth: int) -> Term:
    """`before` has a LIKE pattern for each character that is settled."""
    marks, tests = list(before), list[Term]()
    for place, item in enumerate(items):
        rest = items[place + 1 :]
        if (fixed := _fixed([item])) is not None:
            marks += fixed
            continue
        kind, value = item
        if kind is _parser.MAX_REPEAT and len(one := _fixed(value[2]) or []) == 1:
            least, most, _ = value
            if one == ["_"] and most == _parser.MAXREPEAT:
                marks += ["_"] * least + ["%"]
                continue
            if "%" not in marks and (after := _fixed(rest)) is not None:
                return chained("AND", [*tests, _with_run(text, marks, one[0], least, most, after)])
        choices = _choices(item)
        each = [_fixed(choice) for choice in choices]
        if "%" not in marks and None not in each and len(widths := {len(own or ()) for own in each}) == 1:
            piece = sql("SUBSTRING({0}, {1}, {2})", text, len(marks) + 1, width := widths.pop())
            tests.append(chained("OR", (sql("{0} LIKE {1}", piece, "".join(one or ())) for one in each)))
            marks += "_" * width
            continue
        if depth >= MOST_BRANCHES:
            raise LookupError
        ways = (_condition(text, marks, [*choice, *rest], depth + 1) for choice in choices)
        return chained("AND", [*tests, chained("OR", ways)])
    return chained("AND", [*tests, sql("{0} LIKE {1}", text, "".join(marks))])


def _with_run(
    text: Part, before: Sequence[str], mark: str, least: int, most: int, after: Sequence[str]
) -> Term:
    """Between a fixed start and a fixed end, only characters of one class."""
    ends, inner = len(before) + len(after), mark.removeprefix("[").removesuffix("]")
    other = f"[{inner[1:]}]" if inner.startswith("^") and mark != inner else f"[^{inner}]"
    run = (
        sql("SUBSTRING({0}, {1}, GREATEST(0, LENGTH({0}) - {2}))", text, len(before) + 1, ends)
        if ends
        else text
    )
    tests = [sql("{0} LIKE {1}", text, "".join((*before, "_" * least, "%", *after)))]
    tests += [sql("NOT {0} LIKE {1}", run, f"%{other}%")] if mark != "_" else []
    tests += [sql("LENGTH({0}) <= {1}", text, ends + most)] if most != _parser.MAXREPEAT else []
    return chained("AND", tests)


def _choices(item: Item) -> list[list[Item]]:
    kind, value = item
    if kind is _parser.BRANCH:
        return [list(one) for one in value[1]]
    if kind is _parser.SUBPATTERN:
        inner = list(value[3])
        return _choices(inner[0]) if len(inner) == 1 and inner[0][0] is _parser.BRANCH else [inner]
    if kind is _parser.MAX_REPEAT and value[1] - value[0] <= 2:
        return [list(value[2]) * count for count in range(value[0], value[1] + 1)]
    raise LookupError


def _fixed(items: Sequence[Item]) -> list[str] | None:
    """A pattern for each character, if they match one length in one way."""
    marks = list[str]()
    for kind, value in items:
        if kind is _parser.SUBPATTERN and (inner := _fixed(value[3])) is not None:
            marks += inner
        elif kind is _parser.MAX_REPEAT and value[0] == value[1] and (inner := _fixed(value[2])) is not None:
            marks += inner * value[0]
        elif kind is _parser.ANY:
            marks.append("_")
        elif kind is _parser.LITERAL:
            marks.append(f"[{chr(value)}]" if chr(value) in "%_[-" else chr(value))
        elif kind in (_parser.IN, _parser.NOT_LITERAL):
            marks.append(
                _class(value if kind is _parser.IN else [(_parser.NEGATE, None), (_parser.LITERAL, value)])
            )
        else:
            return None
    return marks


def _class(members: Sequence[Item]) -> str:
    """In LIKE a hyphen stands for itself only if it comes first, and ] and ^ are not safe anywhere."""
    texts: dict[Any, Callable[[Any], str]] = {
        _parser.NEGATE: lambda _: "",
        _parser.LITERAL: chr,
        _parser.RANGE: lambda ends: "-".join(map(chr, ends)),
    }
    own = sorted((texts[kind](value) for kind, value in members), key=lambda text: text != "-")
    if any(mark in text for text in own for mark in "]^"):
        raise LookupError
    return f"[{'^' * (members[0][0] is _parser.NEGATE)}{''.join(own)}]"
