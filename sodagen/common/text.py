"""Text from users and their data, made safe to print."""

import re

# Soda evaluates these as templates wherever they stand, even inside a SQL literal.
TEMPLATE_MARK = re.compile(r"\$\{|\{%|\{#")


def as_plain_text(text: str) -> str:
    """One printable line, with nothing in it that Soda would evaluate."""
    line = text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
    return TEMPLATE_MARK.sub(lambda mark: " ".join(mark[0]), line.strip())
