"""Numbers, dates, factors and units, as English and Russian write them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import TypeVar

T = TypeVar("T")
SMALL = {
    "zero|н[оу]л[ьяю]|нулем": 0, "one|один|одн(а|о|у|ого|ой|ому)|единиц[аыеу]": 1, "two|дв(а|е|ух|ум)": 2,
    "three|тр(и|ех|ем)": 3, "four|четыр(е|ех|ем)": 4, "five|пят[ьи]": 5, "six|шест[ьи]": 6,
    "seven|сем[ьи]": 7, "eight|восемь|восьми": 8, "nine|девят[ьи]": 9, "ten|десят[ьи]": 10,
    "eleven|одиннадцат[ьи]": 11, "twelve|двенадцат[ьи]": 12, "thirteen|тринадцат[ьи]": 13,
    "fourteen|четырнадцат[ьи]": 14,
    "fifteen|пятнадцат[ьи]": 15, "sixteen|шестнадцат[ьи]": 16, "seventeen|семнадцат[ьи]": 17,
    "eighteen|восемнадцат[ьи]": 18, "nineteen|девятнадцат[ьи]": 19, "twenty|двадцат[ьи]": 20,
    "thirty|тридцат[ьи]": 30, "forty|сорока?": 40, "fifty|пят[ьи]десяти?": 50, "sixty|шест[ьи]десяти?": 60,
    "seventy|сем[ьи]десяти?": 70, "eighty|восемьдесят|восьмидесяти": 80, "ninety|девяност[оа]": 90,
    "ст[оа]": 100, "двести|двухсот": 200, "триста|трехсот": 300, "четыреста|четырехсот": 400,
    "пят[ьи]сот": 500, "шест[ьи]сот": 600, "сем[ьи]сот": 700, "восемьсот|восьмисот": 800, "девят[ьи]сот": 900,
}  # fmt: skip
SCALES = {
    "hundred": 100,
    "thousand|k|тыс|тысяч[аиуе]?": 10**3,
    "million|млн|миллион(а|у|ов)?": 10**6,
    "billion|млрд|миллиард(а|у|ов)?": 10**9,
}
FACTORS = {
    r"twice|double|(удвоенн|двойн)\w\w\w?": Fraction(2),
    r"thrice|triple|(утроенн|тройн)\w\w\w?": Fraction(3),
    "half|половин[аыеу]": Fraction(1, 2),
    "third|трет[ьи]": Fraction(1, 3),
    "quarter|четверт[ьи]": Fraction(1, 4),
    "fifth|пятой": Fraction(1, 5),
    "tenth|десятой": Fraction(1, 10),
}
UNITS = {
    "ms|milliseconds?|мс": "milliseconds", "secs?|seconds?|сек|секунд[аыу]?": "seconds",
    "mins?|minutes?|мин|минут[аыу]?": "minutes", "hrs?|hours?|час(а|ы|ов)?": "hours",
    "days?|день|дн(я|и|ей)|сут(ки|ок)": "days", "weeks?|недел[ьяию]": "weeks",
    "months?|месяц(а|ы|ев)?": "months", "years?( old)?|лет|года?": "years",
    "g|grams?|г|грамм(а|ов)?": "g", "kgs?|kilo(gram)?s?|кг|кило(грамм(а|ов)?)?": "kg",
    "tons?|tonnes?|т|тонн[аы]?": "tonnes", "lbs?": "lb", "mm|мм": "mm", "cm|см": "cm",
    "met(er|re)s?|м|метр(а|ов)?": "m", "km|kilomet(er|re)s?|км": "km", "miles?": "miles",
    "%|pct|percent(age)?|процент(а|ов)?": "%", "cents?|коп|копе(ек|йк[аи])": "cents",
    r"\$|usd|dollars?|доллар(а|ов)?": "USD", "€|eur|euros?|евро": "EUR", "£|gbp": "GBP",
    "₽|rub|ro?ubles?|руб|рубл(ь|я|ей)": "RUB",
}  # fmt: skip
MONTHS = {
    "jan(uary)?|января": 1, "feb(ruary)?|февраля": 2, "mar(ch)?|марта": 3, "apr(il)?|апреля": 4, "may|мая": 5,
    "june?|июня": 6, "july?|июля": 7, "aug(ust)?|августа": 8, "sep(tember)?|сентября": 9,
    "oct(ober)?|октября": 10, "nov(ember)?|ноября": 11, "dec(ember)?|декабря": 12,
}  # fmt: skip
DATES = (
    r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d{4})",
    r"(?P<day>\d\d?)( st| nd| rd| th)?( of)? (?P<month>\D+?)( ,)? (?P<year>\d{4})( года)?",
    r"(?P<month>\D+) (?P<day>\d\d?)( st| nd| rd| th)?( ,)? (?P<year>\d{4})",
)


@dataclass(frozen=True)
class Number:
    value: Decimal
    written: str

    @property
    def text(self) -> str:
        return f"{self.value.normalize():f}"

    @property
    def has_scale(self) -> bool:
        return bool(look_up(self.written.split()[-1], SCALES))


def look_up(text: str, table: Mapping[str, T]) -> T | None:
    return next((value for pattern, value in table.items() if re.fullmatch(pattern, text)), None)


def date_of(words: Sequence[str]) -> str | None:
    for found in filter(None, (re.fullmatch(pattern, " ".join(words)) for pattern in DATES)):
        if month := int(found["month"]) if found["month"].isdigit() else look_up(found["month"], MONTHS):
            return f"{found['year']}-{month:02}-{int(found['day']):02}"
    return None


def number_of(words: Sequence[str], in_russian: bool) -> Number | None:
    """The number that all of these words make."""
    sign, unsigned = (-1, words[1:]) if len(words) > 1 and words[0] in ("minus", "минус") else (1, words)
    value = _in_digits(unsigned, in_russian) if re.search(r"\d", unsigned[0]) else _in_words(unsigned)
    return None if value is None else Number(Decimal(sign * value), " ".join(words))


def _in_digits(words: Sequence[str], in_russian: bool) -> Decimal | None:
    """1.500 may be 1.5 or 1500, and so may 1,500 in Russian. Neither is taken for a number."""
    if re.fullmatch(r"-?[1-9]\d?\d?\.\d00", words[0]):
        return None
    scale = look_up(words[-1], SCALES)
    text = " ".join(words[:-1] if scale else words).replace("–", "-")
    separator = " " if in_russian else "[ ,]"
    if re.fullmatch(rf"-?[1-9]\d?\d?({separator}\d\d\d)+(\.\d+)?", text):
        text = re.sub(separator, "", text)
    elif in_russian and not re.fullmatch(r"-?[1-9]\d?\d?,\d\d\d", text):
        text = text.replace(",", ".")
    return Decimal(text) * (scale or 1) if re.fullmatch(r"-?\d{1,18}(\.\d+)?", text) else None


def _in_words(words: Sequence[str]) -> int | None:
    if words[0] in ("a", "an") and len(words) > 1 and look_up(words[1], SCALES) is not None:
        words = words[1:]
    if words[0] == "k":
        return None
    # The largest scale parts it: two hundred | thousand | and five.
    scale, place = max((look_up(word, SCALES) or 0, place) for place, word in enumerate(words))
    if scale:
        rest = words[place + 1 :]
        rest = rest[1:] if len(rest) > 1 and rest[0] == "and" else rest
        times, more = _in_words(words[:place]) if place else 1, _in_words(rest) if rest else 0
        return times * scale + more if times and times < scale and more is not None and more < scale else None
    first = look_up(words[0], SMALL)
    if first is None or len(words) == 1:
        return first
    more, room = _in_words(words[1:]), 100 if first >= 100 else 10 if first >= 20 else 0
    return first + more if more and more < room else None
