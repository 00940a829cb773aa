"""The words by which English and Russian sentences state a test.

Small models flip these, so code reads them.
"""

from sodagen.checks.claims import Test
from sodagen.table import vocabulary

MORE = "(?:more|greater|higher|larger|bigger|later|older|heavier|dearer|above|over|after)"
LESS = "(?:less|fewer|lower|smaller|earlier|younger|lighter|cheaper|below|under|before)"
# Longer phrases first, since what one has matched is not offered to the next.
CUES: tuple[tuple[Test, str], ...] = (
    (
        "at_least",
        rf"{MORE}(?: than)? or equals?|(?:equals?(?: to)?|on|at) or {MORE}|(?:or|and) {MORE}|"
        r"at least|earliest|minimum",
    ),
    (
        "at_most",
        rf"{LESS}(?: than)? or equals?|(?:equals?(?: to)?|on|at) or {LESS}|(?:or|and) {LESS}|"
        r"at most|latest|maximum",
    ),
    ("at_least", r"(?:больше|позже|выше) или равн\w+|(?:или|и) (?:больше|выше|позже)|(?:как )?минимум|>="),
    ("at_most", r"(?:меньше|раньше|ниже) или равн\w+|(?:или|и) (?:меньше|ниже|раньше)|(?:как )?максимум|<="),
    ("between", r"between|ranges?|между|диапазон\w*|предел\w+"),
    ("at_most", r"up to|capped|limited to"),
    ("different_from", r"differs?|different|anything but|other than|отлича\w+|<>|!="),
    ("greater_than", rf"{MORE}|exceeds?|follows?|positive|>"),
    ("greater_than", r"больше|более|выше|старше|тяжелее|дороже|позже|позднее|после|превы\w+|положительн\w+"),
    ("less_than", rf"{LESS}|precedes?|prior|negative|<"),
    ("less_than", r"меньше|менее|ниже|младше|легче|дешевле|раньше|ранее|до|предшеств\w+|отрицательн\w+"),
    ("equal_to", r"equals?|same as|match(?:es)?|exactly|равен|равн\w+|совпада\w+|="),
    ("unique", r"unique|(?:just |only |exactly )once|once$|уникал\w+"),
    ("empty", r"empty|missing|null|blank|absent|without|пуст\w*|отсутств\w+|пропус\w+|пропущ\w+|без"),
    (
        "filled_in",
        r"required|requires?|mandatory|filled|present|provided|given|known|specified|populated|needs?",
    ),
    ("filled_in", r"обязател\w+|заполн\w+|указан\w*|задан\w*|нуж[ен]\w*|проставл\w+|извест\w+"),
    (
        "format",
        r"valid|proper|real|well formed|looks? like|format|нормальн\w+|настоящ\w+|"
        r"корректн\w+|формат\w*|похож\w*",
    ),
)
REPEATS = (
    r"repeats?|repeated|duplicates?|duplicated|twice|shares?(?: the same)?|the same|повтор\w+|"
    r"дубл\w+|задво\w+"
)
HAS = r"has|have|есть|име\w+"
SIGN = r"positive|negative|положительн\w+|отрицательн\w+"
NEGATION = r"never|not|no|non|cannot|nobody|nothing(?! else)|none|neither|не|нет|нельзя"
CONDITION = (
    r"if|when|whenever|^once|where|for(?! (?:every|each|all|any)\b| \d)|unless|если|пока|когда|"
    r"для(?! (?:всех|кажд))"
)
ONLY = "only|только"
EXCEPTION = r"unless|except|other than|кроме|за исключением"
FORBIDS = r"flag|reject|alert|warn|wrong|error|ошибк\w+|запрещ\w+"
AT_MOST = r"at (?:the )?most|most recent"
TIME = r"before|after|earlier|later|precedes?|follows?|prior|раньше|ранее|позже|позднее|после|до"
# Words that take a sentence beyond one row, or beyond what can be measured.
UNCHECKABLE = (
    r"average|mean|median|(?:row|record) count|count of "
    r"(?:rows|records)|most|usually|typically|mostly|roughly|daily|characters|digits|letters|"
    r"previous|yesterday|today|now|future|table|exists?|reasonable|plausible|sensible|sequen\w+|"
    r"средн\w+|большинств\w+|обычно|примерно|около|символ\w+|цифр\w*|предыдущ\w+|вчера\w*|сегодня\w*|будущ\w+|"
    r"таблиц\w+|справочник\w*|разумн\w+|подряд"
)
# And those that take it beyond what code can read.
BEYOND = (
    rf"{UNCHECKABLE}|count|about|around|sum|total|percentage|half|per|times|multiplied|plus|minus|divided|double|twice|within|"
    r"days|weeks?|hours|minutes|long|past|except|but|итог\w*|половин\w+|умнож\w+|плюс|минус|вдвое|течение|"
    r"дн(я|ей)|недел\w+|час(а|ов)|минут|кроме"
)
MONTHS = (
    "jan|янв",
    "feb|фев",
    "mar|мар",
    "apr|апр",
    "may|мая",
    "jun|июн",
    "jul|июл",
    "aug|авг",
    "sep|сен",
    "oct|окт",
    "nov|ноя",
    "dec|дек",
)
FORMAT_WORDS = {
    "email": r"e?[ -]?mails?|почт\w+",
    "uuid": "uuid|guid",
    "card": r"card|карт\w+",
    "phone": r"(?:tele)?phones?|телефон\w*",
    "ip": "ip",
    "url": r"url|link|ссылк\w+",
}
NUMBER_WORDS = {
    "zero": "0", "two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7", "ten": "10",
    "twenty": "20", "thirty": "30", "sixty": "60", "eighteen": "18",
    "двух": "2", "трех": "3", "три": "3", "пять": "5", "шести": "6", "шесть": "6", "семи": "7",
    "тридцати": "30",
    "ноль": "0", "нуля": "0", "нулю": "0", "нулем": "0", "единицы": "1", "одного": "1",
    "пяти": "5", "десяти": "10",
    "ста": "100",
}  # fmt: skip
# They say what kind of thing a column is, not which.
GENERIC = vocabulary(
    "id date time at dt ts number numbers номеров дату num no code value address day дата даты "
    "дате время времени номер номера код "
    "кода адрес адреса адресом значение значения"
)
QUANTIFIERS = vocabulary("every each all any no two каждый каждая каждое каждого каждой все всех у")
FILLERS = (
    QUANTIFIERS
    | GENERIC
    | vocabulary(
        "a an the is are be been must should shall can may will do does always ever of in to from "
        "than and or nor "
        "either one its their it there then that with on by for only strictly values column field "
        "row rows record "
        "records stay stays remain remains lie lies fall falls go goes come comes happen happens "
        "occur occurs "
        "appear appears contain contains allowed inclusive together combination pair out left "
        "years old percent s "
        "и или либо ни в во на с со от из чем то всегда никогда должен должна должно должны быть "
        "может могут бывает "
        "бывают является находится лежит поле столбец колонка строка строки строке только строго "
        "один одно одна "
        "одним одной для включительно лет процентов принимает наступает происходит вместе"
    )
)
