"""Descriptions come as Markdown or HTML, mixed in one catalog."""

import html
import re

LONGEST = 2000


def plain_text(marked_up: str) -> str:
    text = re.sub(r"</(p|li|h\d|div)>|<br\s*/?>", "\n", marked_up[:LONGEST])
    text = html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", "", text))
    text = re.sub(r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1", text)
    text = re.sub(r"(?m)^\s*(#+|[-*>])\s+|[*`]+|(?<!\w)_+|_+(?!\w)", "", text)
    # A line ends a sentence, so that a heading does not run into the text below it.
    lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
    ended = [line if line[-1] in ".!?:;," else f"{line}." for line in lines[:-1]]
    return " ".join(ended + lines[-1:])
