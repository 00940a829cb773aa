"""What a column's name says about people."""

import re
from functools import lru_cache

from sodagen.table import vocabulary, words_of

# Long enough to mean the same inside any word, so `dateofbirth` and `EMPSALARY` need no list of their own.
BIRTH_STEMS = "birth|bday|geburt|naissance|nacimiento|nascita|рожд"
PERSONAL_STEMS = re.compile(
    f"{BIRTH_STEMS}|e_?mail|phone|telefon|msisdn|addr|adres|street|passport|reisepass|citizenid|cardholder|"
    "sur_?name|(first|last|full|given|family|middle|maiden|fore|nick|user|screen|vor|nach)_?(name|nm)|"
    "patronym|apellido|cognome|prenom|signature|login|"
    "salar|payroll|paycheck|payslip|remunerat|compensat|earning|income|stipend|gehalt|salaire|sueldo|"
    "passw|passcode|passphrase|passhash|kennwort|secret|token|credential|bearer|cookie|diagnos|religio|ethnic|"
    "почт|телефон|паспорт|фамили|отчеств|адрес|снилс|зарплат|заработ|жалован|парол|токен|секрет|логин|диагноз|"
    "familiya|otchestvo|zarplat|whatsapp|telegram|skype|instagram|twitter|medicat|prescription|allerg|disabilit|"
    "sexual|take_?home|credit_?score|mnemonic|memorable|(recovery|seed)_?(phrase|words)|last_?(4|four)|"
    "(home|house|residen[a-z]*)_?(lat|lon|lng)|(door|gate|entry|alarm|access|recovery|security)_?code"
)
# These stand inside harmless words, as `pan` does in `company`, so they count only as words.
PERSONAL_WORDS = vocabulary(
    "mail tel mob mobile cell fax ip ipv mac imei imsi ssn sin nino nin tin itin ein cpf dni pesel aadhaar "
    "iban pan cvv cvc pin otp jwt pwd pw psw pswd dob yob born pay wage wages bonus sal lohn "
    "psk auth totp mrn dx rx meds icd faith race fico ctc insta plate vin "
    "fname lname mname uname initials fio inn snils oklad "
    "фио имя инн тел моб оклад зп др доход премия полис пин ключ"
)
PEOPLE_WORDS = vocabulary(
    "first last middle full given family maiden user usr customer cust cst client clnt person pers people "
    "employee emp empl staff worker contact patient pt student pupil manager mgr owner author creator editor "
    "assignee assigned assignedto reporter requester requestor agent driver passenger pax traveler traveller "
    "guest visitor member mbr subscriber buyer seller recipient sender holder doctor dr physician surgeon "
    "nurse clinician therapist dentist practitioner prescriber teacher tutor instructor coach operator rep "
    "representative salesperson salesman courier cashier clerk teller waiter technician engineer analyst "
    "officer inspector advisor adviser consultant attorney lawyer reviewer approver signer beneficiary payee "
    "payer borrower applicant candidate claimant insured tenant landlord resident donor volunteer "
    "participant respondent parent mother father spouse child guardian kin witness victim suspect defendant "
    "plaintiff player lead responsible supervisor director boss by who kunde mitarbeiter cliente empleado"
)
# Russian nouns take endings.
PEOPLE_STEMS = re.compile(
    "клиент|сотрудник|работник|менеджер|автор(?!из)|водител|покупател|получател|отправител|продав(ец|ц)|врач|"
    "доктор|владел|кассир|пациент|ответственн|исполнител|руководител|оператор|курьер|студент|учени|учител|"
    "преподавател|пользовател|абонент|заказчик|заявител|плательщик|за[её]мщик|пассажир|инженер|специалист|контакт"
)
THING_WORDS = vocabulary(
    "type status code state count brand country nation region province county borough city town district "
    "area zone location place station airport port site store shop hotel branch warehouse plant building "
    "school hospital company org organization organisation vendor supplier carrier airline bank team club "
    "department dept unit product item model category class group segment channel source method reason plan "
    "title desc description event campaign project service table column file metric color colour currency "
    "language month day weekday тип статус страна регион область город район магазин отдел товар категория"
)
NAME_WORDS = vocabulary("name names nm nme nom nome nombre")
NUMBER_WORDS = vocabulary("number no num nbr nr id номер")
NUMBER_OF = vocabulary(
    "card cc credit account acct acc bank social security tax license licence national insurance policy "
    "medical record dl sort карты карта счета счёта"
)
KEY_OF = vocabulary("api access private priv auth app client encryption signing session ssh license licence")
# The other halves of words that are run together.
_GLUE = vocabulary(
    "key base net gross annual year yearly month monthly week weekly hour hourly total min max avg rate amt "
    "amount home work date dt of to at hash code enc src dst remote created updated modified approved sales"
)
_KNOWN = (
    PERSONAL_WORDS | PEOPLE_WORDS | THING_WORDS | NAME_WORDS | NUMBER_WORDS | NUMBER_OF | KEY_OF | _GLUE
) - {"pt"}
_LONGEST_SPLIT = 40  # letters


@lru_cache(10_000)
def _split(word: str) -> tuple[str, ...]:
    """`custname` gives cust, name. A word that does not consist of known ones gives nothing."""
    if word in _KNOWN:
        return (word,)
    for end in reversed(range(2, len(word) - 1 if len(word) <= _LONGEST_SPLIT else 0)):
        if word[:end] in _KNOWN and (rest := _split(word[end:])):
            return (word[:end], *rest)
    return ()


def plain_words(name: str) -> list[str]:
    """Without numbers, as `address1` is an address, and with run-together words apart."""
    words = (word for numbered in words_of(name) for word in re.findall(r"\D+", numbered))
    return [part for word in words for part in _split(word) or [word]] or [""]


def names_a_birth(name: str) -> bool:
    return bool(re.search(BIRTH_STEMS, name.lower()) or {"dob", "born"}.intersection(plain_words(name)))


def is_person(word: str) -> bool:
    return word in PEOPLE_WORDS or word.removesuffix("s") in PEOPLE_WORDS or bool(PEOPLE_STEMS.match(word))


def says_personal(name: str) -> bool:
    """Whatever the values are. No other word of the name can undo it."""
    words = set(plain_words(name))
    others = words - NAME_WORDS
    if PERSONAL_STEMS.search("_".join(words_of(name))) or words & PERSONAL_WORDS:
        return True
    if words & NUMBER_OF and words & (NUMBER_WORDS - {"id"}):
        return True
    if ("id" in words and words & {"tax", "national"}) or ("key" in words and words & KEY_OF):
        return True
    return others != words and (others <= {"display", "legal", "real"} or any(map(is_person, others)))
