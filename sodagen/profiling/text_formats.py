"""Known formats of text. The patterns keep to what every engine's regular expressions share."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from sodagen import tuning
from sodagen.checks.date_formats import Spelling

OCTET = "(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
LATIN = "^[ -~]*$"
HEX = "[0-9a-fA-F]"


@dataclass(frozen=True)
class Format:
    name: str
    en: str
    pattern: str
    # What must hold beyond the pattern for the format to be recognised.
    confirm: Callable[[pl.Series], pl.Series] | None = None

    def matches(self, text: pl.Series) -> pl.Series:
        found = text.str.contains(self.pattern)
        return found & self.confirm(text) if self.confirm and found.any() else found


def passes_luhn(text: pl.Series) -> pl.Series:
    def passes(digits: str) -> bool:
        doubled = (sum(divmod(int(d) * (1 + place % 2), 10)) for place, d in enumerate(reversed(digits)))
        return 13 <= len(digits) <= 19 and sum(doubled) % 10 == 0

    return pl.Series([passes(digits) for digits in text.str.replace_all("[^0-9]", "")], dtype=pl.Boolean)


def _is_dialled(text: pl.Series) -> pl.Series:
    """Dates, addresses and decimals also consist of digits and separators."""
    digits = text.str.count_matches("[0-9]")
    other = text.str.contains(r"^[0-9]+[.][0-9]+$|^([0-9]{1,3}[.]){3}[0-9]{1,3}$|^[0-9]{4}-[0-9]{2}-[0-9]{2}")
    marked = text.str.contains("^[+(]") | (text.str.contains("[ (.-]") & digits.is_between(10, 12))
    return marked & digits.is_between(8, 15) & ~other


def date_format(spelling: Spelling) -> Format:
    return Format("date", "a date", spelling.pattern)


EMAIL = Format("email", "an email address", "^[^@ ]+@[^@ ]+[.][^@ .]{2,}$")
UUID = Format("uuid", "a UUID", f"^{HEX}{{8}}(-{HEX}{{4}}){{3}}-{HEX}{{12}}$")
CARD = Format("card", "a card number", "^[0-9]([ -]?[0-9]){12,18}$", passes_luhn)
PHONE = Format("phone", "a phone number", "^[+]?[0-9(][0-9 ().-]{5,20}[0-9]$", _is_dialled)
IP = Format("ip", "an IP address", f"^(({OCTET}[.]){{3}}{OCTET}|({HEX}{{0,4}}:){{3,7}}{HEX}{{0,4}})$")
URL = Format("url", "a URL", "^(https?|ftp)://[^ ]+$")
INTEGER = Format("integer", "a whole number", "^[-+]?[0-9]+$")
FLOAT = Format("float", "a number", "^[-+]?[0-9]+([.][0-9]+)?$")


def formats_in_order(spelling: Spelling | None) -> list[Format]:
    return [EMAIL, UUID, CARD, PHONE, *([date_format(spelling)] if spelling else []), IP, URL, INTEGER, FLOAT]


def recognise(text: pl.Series, spelling: Spelling | None) -> dict[Format, float]:
    """The formats that enough of the values have, in order, each with its share."""
    values, counts = text.alias("value").value_counts()
    shares = {
        format_: counts.filter(format_.matches(values)).sum() / max(1, len(text))
        for format_ in formats_in_order(spelling)
    }
    found = {format_: float(share) for format_, share in shares.items() if share >= tuning.FORMAT_SHARE}
    # Prices such as 10 and 10.5 are not whole numbers with some errors.
    if INTEGER in found and found[FLOAT] > found[INTEGER] + 0.01:
        del found[INTEGER]
    return found
