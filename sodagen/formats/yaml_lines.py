"""Lines of YAML, for any format."""

import re
from collections.abc import Iterable, Iterator
from textwrap import wrap
from typing import TypeAlias

import yaml

from sodagen.checks.base import Value
from sodagen.common.rounding import plain_number
from sodagen.common.text import as_plain_text

WIDTH = 116
# As YAML counts lines.
LINE = re.compile("[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029])")
# Words that YAML 1.1 or 1.2 would not leave as text.
KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

Rule: TypeAlias = Value | tuple[Value, ...]


def is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def indented(lines: Iterable[str], by: int) -> Iterator[str]:
    return (line and " " * by + line for line in lines)


def as_key(text: str) -> str:
    return text if re.fullmatch(r"""[\w `"()\[\],.<>=-]+""", text) else scalar(text)


def in_flow(text: str) -> str:
    """A value between braces or brackets, where a comma would end it."""
    return quoted(text) if re.search(r"[,:]", text) else scalar(text)


def scalar(value: Rule) -> str:
    """A YAML value that reads back as it is."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(quoted, value))}]"
    plain = isinstance(value, str) and re.fullmatch(
        r"[^\W\d](?:[\w ,.()“”…%/=<>+*\"'-]|:(?=\S))*(?<![ :])", value
    )
    return str(value) if plain and str(value).lower() not in KEYWORDS else quoted(value)


def quoted(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return plain_number(value)
    if value.isprintable() and ("'" not in value or '"' in value):
        return "'" + value.replace("'", "''") + "'"
    # Not JSON's escapes, which split an emoji into two halves that YAML refuses.
    return yaml.dump(value, default_style='"', allow_unicode=value.isprintable(), width=2**30).strip()


def comment(text: str, margin: int = 0) -> list[str]:
    """Its lines will be indented by `margin`, as will those of the functions below."""
    lead = "#   " if text.startswith(" ") else "# "
    lines = wrap(
        as_plain_text(text), WIDTH - margin - len(lead), break_long_words=False, break_on_hyphens=False
    )
    return [lead + line for line in lines]


def listing(key: str, values: Iterable[str], brackets: str = "[]", margin: int = 0) -> Iterator[str]:
    """A flow list or mapping, over as many lines as it needs."""
    line, empty = f"{key}: {brackets[0]}", True
    for value in values:
        if not empty and len(line) + len(value) > WIDTH - 3 - margin:
            yield f"{line},"
            line = f"    {value}"
        else:
            line += value if empty else f", {value}"
        empty = False
    yield line + brackets[1]


def setting(key: str, value: Rule, margin: int) -> Iterator[str]:
    if isinstance(value, tuple):
        return listing(key, map(quoted, value), margin=margin)
    return iter([f"{key}: {quoted(value)}"])
