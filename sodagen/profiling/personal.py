"""Which columns hold personal data. A wrong yes costs a value list; a wrong no is a leak."""

from string import digits

import polars as pl

from sodagen.profiling.formats import CARD, IP, PHONE, passes_luhn
from sodagen.table import Column, vocabulary, words_of

PERSONAL_WORDS = vocabulary(
    "email mail phone telephone tel mobile cell fax msisdn ssn passport iban pan cvv password secret token "
    "birth birthday birthdate born dob salary wage surname firstname lastname fullname username "
    "nickname login "
    "lname fname vorname nachname gehalt income payroll annualpay nino "
    "patronymic fio address street ip inn snils imei cardholder "
    "почта телефон паспорт фио фамилия имя отчество адрес рождения инн снилс зарплата оклад логин"
)
PEOPLE_WORDS = vocabulary(
    "first last middle full given family maiden user customer client person employee contact patient student "
    "manager owner author assignee agent driver passenger guest member buyer seller recipient sender holder "
    "doctor teacher operator rep salesperson courier cashier reviewer approver beneficiary payee payer by "
    "lead responsible assignedto supervisor ответственный исполнитель "
    "клиент сотрудник менеджер автор водитель покупатель получатель отправитель врач владелец"
)
NUMBER_OF = vocabulary("card account social tax license licence national карты счета")
# Words that make a column a fact about the personal thing, rather than the thing itself.
ABOUT_WORDS = vocabulary("is has type status count verified provider brand тип статус")
GIVEN_NAMES = vocabulary(
    "james john robert michael william david richard joseph thomas charles daniel matthew anthony mark paul "
    "steven andrew peter george kevin brian jack oliver harry noah liam ethan lucas henry sam tom bob alex "
    "mary patricia jennifer linda elizabeth barbara susan jessica sarah karen nancy lisa emma olivia sophia "
    "emily anna alice jane laura julia carol maria eva hannah mia chloe grace jose juan carlos "
    "luis ana pedro "
    "jean pierre marie hans marco giulia mohammed muhammad ahmed ali omar fatima aisha wei li chen yuki "
    "raj priya amit ivan sergey dmitry olga elena natalia "
    "иван петр пётр сергей алексей андрей дмитрий александр михаил николай владимир максим павел игорь "
    "анна мария елена ольга наталья татьяна ирина екатерина светлана юлия анастасия"
)
THING_WORDS = ABOUT_WORDS | vocabulary(
    "country region state city town district area zone station site store shop hotel branch "
    "company team product "
    "item model category class segment channel method reason plan department title desc description "
    "страна регион город магазин товар категория"
)
NAME = r"\p{Lu}[\p{L}'’-]+"
INITIALS = r"\p{Lu}\.( ?\p{Lu}\.)?"
FULL_NAME = rf"^{NAME}(,? ({NAME}|{INITIALS})){{1,2}}$"
# What is personal whatever its column is called, if a good part of the values look so.
PATTERNS = (
    rf"^({INITIALS} ?{NAME}|{NAME},? {INITIALS}|\p{{Ll}}\.\p{{Ll}}{{3,}})$",  # J. Smith, Smith J., j.smith
    r"^\d{10,12}$|^\d{3}-\d{4}$",  # phone numbers with nothing but digits, or with no area code
    r"^[A-Z]{2}\d{2}( ?[A-Z0-9]){11,30}$|^[A-Z]{2}( ?\d\d){3} ?[A-D]$",  # IBANs, national insurance numbers
    r"(?i)\d.*\b(street|st|road|rd|avenue|ave|lane|ln|drive|way|blvd)\b",
    r"(?i)(straße|strasse|str\.) ?\d|\b(ул|пр)\.",
)
WITHIN_TEXT = (
    r"[^@\s]+@[^@\s]+\.[^\W\d]{2}|\+\d[\d ()-]{8,}\d|\(\d{3}\) ?\d{3}|\b\d{3}[ .-]\d{2,3}[ .-]\d{4}\b"
)


def is_personal(column: Column, distinct: pl.Series) -> bool:
    """`distinct` has distinct values as text: all of them, where they are few enough to be listed."""
    return _named_personal(column, distinct) or (len(distinct) > 0 and _looks_personal(column, distinct))


def _plain_words(column: Column) -> list[str]:
    """`address1` is an address."""
    return [plain for word in words_of(column.name) if (plain := word.rstrip(digits))] or [""]


def _named_personal(column: Column, distinct: pl.Series) -> bool:
    own = _plain_words(column)
    words = {*own, "".join(own)}
    if words & ABOUT_WORDS:
        return False
    if words & PERSONAL_WORDS or (words & NUMBER_OF and words & {"number", "no", "num", "номер"}):
        return True
    if (rest := set(own) - {"name", "names", "nm"}) != set(own):
        return rest <= {"display", "legal", "real"} or bool(rest & PEOPLE_WORDS)
    return bool({own[-1], "".join(own)} & PEOPLE_WORDS) and distinct.str.contains(r"\p{L}{2}").any()


def _looks_personal(column: Column, distinct: pl.Series) -> bool:
    if distinct.str.contains(WITHIN_TEXT).any():
        return True
    # One long number in ten passes Luhn's test by chance.
    long_numbers = distinct.str.extract(r"\b(\d(?:[ -]?\d){12,18})\b").drop_nulls()
    if len(long_numbers) and passes_luhn(long_numbers).sum() > len(long_numbers) / 3:
        return True
    if any(format_.matches(distinct).sum() > len(distinct) / 5 for format_ in (CARD, PHONE, IP)):
        return True
    if any(distinct.str.contains(pattern).sum() > len(distinct) / 2 for pattern in PATTERNS):
        return True
    names = distinct.filter(distinct.str.contains(r"^\p{L}[\p{L}'’.-]*(,?[ _]\p{L}[\p{L}'’.-]*){0,2}$"))
    words = names.str.to_lowercase().str.extract_all(r"\p{L}+")
    # Russian lists put the surname first.
    given = words.list.first().is_in(list(GIVEN_NAMES)) | words.list.get(1, null_on_oob=True).is_in(
        list(GIVEN_NAMES)
    )
    if len(names) > 0.7 * len(distinct) and given.sum() >= max(1, 0.08 * len(names)):
        return True
    # No list knows all given names, so a few capitalised words are a person unless the column says not.
    full_names = distinct.str.contains(FULL_NAME).sum()
    return _plain_words(column)[-1] not in THING_WORDS and full_names > max(2, 0.7 * len(distinct))
