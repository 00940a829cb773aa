"""What personal values look like, whatever their language."""

import polars as pl

from sodagen.profiling.text_formats import IP, OCTET, PHONE, UUID, passes_luhn

NAME = r"\p{Lu}[\p{L}'’-]+"
INITIALS = r"\p{Lu}\.( ?\p{Lu}\.)?"
PARTICLE = "(van|von|der|den|de|del|la|da|dos|di|du|bin|al|el|ter|ten)"
CASELESS = r"[\p{Lo}\p{M}ー々]+"
# Two to four words, with capitals if their script has any.
FULL_NAME = rf"^{NAME}(,?( {PARTICLE})* ({NAME}|{INITIALS})){{1,3}}$|^{CASELESS}([\s・·]{CASELESS}){{1,3}}$"
STREET = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|blvd|boulevard|court|ct|place|pl|terrace|close|crescent|"
    "square|highway|hwy|parkway|apt|flat|suite|rue|via|calle|avenida|rua"
)
# What is personal whatever its column is called, if a good part of the values look so.
PATTERNS = (
    rf"^({INITIALS} ?{NAME}|{NAME},? {INITIALS}|\p{{Ll}}\.\p{{Ll}}{{3,}})$",  # J. Smith, Smith J., j.smith
    rf"^(Mr|Mrs|Ms|Miss|Dr|Prof|Herr|Frau)\.? {NAME}",
    r"^\d{3}-\d{4}$|^\d{3}-\d{3}-\d{3} \d\d$",  # phone numbers without an area code; SNILS
    r"^[A-Z]{2}\d{2}( ?[A-Z0-9]){11,30}$|^[A-Z]{2}( ?\d\d){3} ?[A-D]$",  # IBANs, national insurance numbers
    rf"(?i)\d.*\b({STREET})\b|^(rue|via|calle|avenida|rua|ul\.) .*\d|\bp\.? ?o\.? box",
    r"(?i)(straße|strasse|str\.|weg|platz|allee|gasse|straat|laan|gatan) ?\d",
    r"(?i)\b(ул|пр|пер|наб|кв)\.|\b(улица|проспект|переулок|шоссе|бульвар|пр-т)\b.*\d",
    r"[市区區县町].*\d+ ?(号|號|室|丁目|番地|-\d)|[로길] ?\d+|(ถนน|ซอย|หมู่).*\d|\d.*(ถนน|ซอย|หมู่)",
    r"^[A-Z]\d\d\.\d{1,2}$",  # codes of illnesses
    # Network addresses with a port, a mask or other text around them.
    rf"(^|[^\w.])({OCTET}\.){{3}}{OCTET}($|[^\w.])|(?i:^\[?[0-9a-f]{{1,4}}:[0-9a-f:]*:[0-9a-f:]*[a-f]|\w::)",
    r"^([0-9A-Fa-f]{2}[:-]){5}[0-9A-Fa-f]{2}$",
    r"^-?\d{1,2}\.\d{4,}, ?-?\d{1,3}\.\d{4,}$",  # a point on the map
    r"^@[\w.]{3,}$|^\w+\\[\w.]+$",  # a handle, a login with its domain
    r"\d{8}\b.*\b\d\d-\d\d-\d\d\b|\b\d\d-\d\d-\d\d \d{8}\b",  # a sort code and an account
)
# One such value is enough.
WITHIN_TEXT = (
    r"[^@\s]+@[^@\s]+\.[^\W\d]{2}|\+\d[\d ()-]{8,}\d|\(\d{3}\) ?\d{3}|\b\d{3}[ .-]\d{2,3}[ .-]\d{4}\b|"
    r"\b([sprk]k[_-](live|test|proj|ant)[_-]|sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[\w.-]{12,}|"
    r"-----BEGIN [A-Z ]*KEY|\$(2[aby]|argon2i?d?|[156])\$\S{10,}|://[^/\s:]+:[^/\s]+@|\bBearer \S{8,}|"
    r"\bBasic [A-Za-z0-9+/]*[0-9+/][A-Za-z0-9+/]{6,}|\w at \w+ dot \w|\b0\d{2,4} \d{3} ?\d{3,4}\b|"
    r"\b(Mr|Mrs|Ms|Frau|Herr)\.? [A-ZÄÖÜ][\w'-]+|"
    r"(?i:\b(password|pwd|secret|token|api_?key)=\S+)"
)

# Dates, times, decimals and versions have many digits too.
NO_NUMBER_OF_ANYBODY = (
    r"^\d{4}[-/.年]\d\d?[-/.月]\d\d?(\D|$)|^\d\d?[-/.]\d\d?[-/.]\d{4}\b|^[-+]?[\d,]+\.\d+$|^v?\d+(\.\d+){2}$"
)
# Such as INV-2025-000123. The prefix says what is counted.
RUNNING_NUMBER = r"^[A-Z]{1,5}[-/]?20[0-4]\d([-/]|[01]\d[0-3]\d)"


def has_personal_pattern(text: pl.Series) -> pl.Series:
    return text.str.head(1000).str.contains("|".join(f"(?:{one})" for one in (WITHIN_TEXT, *PATTERNS)))


def is_contact(text: pl.Series) -> bool:
    """Whether a good part are email addresses or phone numbers."""
    return (text.str.contains(r"^\S+@\S+\.\w+$") | PHONE.matches(text)).sum() > len(text) / 5


def has_personal_format(text: pl.Series) -> bool:
    # A column may mix several kinds, as addresses from several countries do.
    return (
        text.str.contains(WITHIN_TEXT).any()
        or IP.matches(text).sum() > len(text) / 5
        or has_personal_pattern(text).sum() > len(text) / 2
    )


def has_cards(text: pl.Series) -> bool:
    """One long number in ten passes Luhn's test by chance."""
    long_numbers = text.str.extract(r"\b(\d(?:[ -]?\d){12,18})\b").drop_nulls()
    return passes_luhn(long_numbers).sum() > len(long_numbers) / 2


def is_random(text: pl.Series) -> pl.Series:
    """Keys, tokens, hashes and many services' ids of people: letters and digits keep changing places."""
    run = text.str.extract(r"^\S*?([A-Za-z0-9+/]{14,})").fill_null("")
    changes = run.str.count_matches(r"[A-Za-z][0-9]|[0-9][A-Za-z]|[a-z][A-Z]")
    return (changes >= 3) & run.str.contains("[0-9]") & ~text.str.contains(UUID.pattern)


def is_password(text: pl.Series) -> pl.Series:
    """One word of small letters, digits and a sign that codes do not have."""
    return (
        text.str.contains(r"^\S{8,}$")
        & text.str.contains("[!$%*^@#]")
        & text.str.contains(r"\p{Ll}.*\d|\d.*\p{Ll}")
        & ~text.str.contains("/|^#")
    )


def is_long_number(text: pl.Series) -> pl.Series:
    """With enough digits to give everybody in a country one of their own."""
    digits, letters = (text.str.count_matches(kind) for kind in (r"\d", r"\p{L}"))
    others = text.str.contains(f"{NO_NUMBER_OF_ANYBODY}|{RUNNING_NUMBER}|{UUID.pattern}")
    return (digits >= 7) & (letters <= digits) & ~others


def is_prose(text: pl.Series) -> pl.Series:
    """Four words, or as much in a script that has no spaces."""
    return text.str.contains(r"(\S+\s+){3}\S|([\p{Han}\p{Hiragana}].*){8}|\p{Thai}{22}|(\p{Hangul}+\s+){2}\S")


def is_code(text: pl.Series) -> pl.Series:
    """Such as EUR, SKU-104, 25-34 or out_of_stock. A login such as dragon77 is none."""
    return text.str.contains(
        r"^[^\p{Ll}\p{Lo}\s]*\d\S*$|^\P{L}*\p{Lu}{0,4}\P{L}*$|^\S\S?$|^\w+_\w+$|^\S*/\S*$"
    )


def year_of(text: pl.Series) -> pl.Series:
    """Of dates that are written in a way that was not understood."""
    year = r"((?:19|20)\d\d)"
    first, last = (
        text.str.extract(one) for one in (rf"^{year}[-/.年년] ?\d", rf"^\w+[-/. ]\w+,?[-/. ]{year}$")
    )
    return first.fill_null(last).cast(pl.Int32, strict=False)
