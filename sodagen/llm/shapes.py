"""What a column's values look like, in words that give none of them away."""

import unicodedata
from collections import Counter
from math import floor, log10

from sodagen.common.rounding import readable
from sodagen.common.text import from_to
from sodagen.profiling.profile import ColumnProfile

LOOKED_AT = 200  # different values
LONGEST_OUTLINE = 24
# A character of these scripts is a syllable or a word, so two or three may be a name.
SYLLABLES = {"CJK": "字", "HANGUL": "가", "HIRAGANA": "あ", "KATAKANA": "ア"}


def shape_of(column: ColumnProfile) -> str:
    values = column.values.drop_nulls().unique().sort()
    if column.is_number:
        ends = (abs(column.quantile(share)) for share in (0.05, 0.95))
        digits = sorted(1 + floor(log10(max(1, end))) for end in ends)
        return f"{from_to(*map(str, digits))} digits" + ("" if column.is_whole else ", with decimals")
    if not column.is_text:
        return "dates"
    outlines = Counter(map(outline_of, values.gather_every(1 + len(values) // LOOKED_AT)))
    # Rounded, so that a kept answer's prompt stays the same while the table grows.
    count = readable(float(f"{len(values):.1g}"))
    return f"{count} different values, like {outlines.most_common(1)[0][0]}"


def outline_of(value: str) -> str:
    def sign(character: str) -> str:
        if not character.isalnum():
            return character if character.isascii() else ""
        script = unicodedata.name(character, "?").split()[0]
        return SYLLABLES.get(script) or ("9" if not character.isalpha() else "aA"[character.isupper()])

    return "".join(map(sign, value[:LONGEST_OUTLINE]))
