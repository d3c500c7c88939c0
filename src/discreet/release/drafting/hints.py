"""What a column's name suggests. Only drafts use names, and a person checks each suggestion."""

from typing import NamedTuple

from discreet.dataset.columns import Role
from discreet.tables import names


class Hint(NamedTuple):
    what: str
    """Completes "its name suggests ..."."""
    role: Role
    words: str
    """A pattern for one or more whole words of the name: English, and some other languages."""
    special_category: bool = False
    unless: str = ""
    """A pattern for words that rule the hint out."""


_VEHICLE = r"veh(icle|icule|iculo)?|vh|car|auto|ship|building|fahrzeug\w*|voertuig"

PERSON_KEY = Hint("a person's number", "identifier", names.PERSON_KEY)
POLICY_KEY = Hint("a policy or account number", "identifier", names.POLICY_KEY)
HOUSEHOLD_KEY = Hint("a household's number", "identifier", names.HOUSEHOLD_KEY)
OTHER_KEY = Hint("a reference number", "identifier", names.OTHER_KEY, unless=names.NOT_A_PERSON)
WEIGHT = Hint("a sampling weight", "quasi", r"(sampl(e|ing)|survey|design|final) ?(weight|wt)|wgt|pweight|ponderation")
FREE_TEXT = Hint("free text", "identifier", r"notes?|comments?|remarks?|description|narrative|memo|free ?text")
SEX = Hint("a sex or gender", "quasi", rf"{names.SEX}|^title$")
FAMILY = Hint(
    "family circumstances",
    "quasi",
    r"marital|married|mari? ?stat(us)?|familienstand|\w*civil|relat(ion(ship)?)?|children"
    r"|depend[ae]nts|nationality|language",
)
AGE = Hint("an age", "quasi", names.AGE, unless=rf"{_VEHICLE}|lic(en[cs]e)?|policy(?! ?holder)")
POSTCODE = Hint("a postcode", "quasi", names.POSTCODE)

# The first that fits is taken. Quasi-identifiers also stand in this order in the draft, most protected first.
HINTS = (
    HOUSEHOLD_KEY,
    PERSON_KEY,
    POLICY_KEY,
    WEIGHT,
    Hint(
        "a person's name",
        "identifier",
        rf"^names?$|(first|last|sur|fore|full|given|family|maiden|middle|driver|{names.PERSON}) ?name"
        r"|(pre)?nom|(vor|nach)name|nombre$|apellidos?|(cog)?nome|nazwisko|(voor|achter)?naam",
    ),
    Hint(
        "contact details",
        "identifier",
        r"e ?mail|(tele)?phone|telefo+no?|correo|courriel|mobile|tel|fax|add?resse?|street|strasse"
        r"|direccion|indirizzo|adres",
    ),
    Hint("a number plate", "identifier", r"plate|vin|vrm|kenteken|kennzeichen|immatriculation|^reg(istration)?$"),
    Hint("a bank account or document", "identifier", r"iban|sort ?code|card ?(no|number)|passport"),
    FREE_TEXT,
    OTHER_KEY,
    SEX,
    Hint("a date of birth", "quasi", names.BIRTH),
    AGE,
    Hint("a place", "quasi", names.PLACE),
    POSTCODE,
    Hint(
        "health",
        "sensitive",
        r"health|medic\w+|diagnos\w+|disease|illness|disab\w+|icd|pregnan\w+|smok\w+|alc(ohol)?|\w*abuse|drugs?"
        r"|bmi|depress\w*|injur\w+|blood|cancer|diabet\w+|deaths?|died|fatal\w*|maladie|sante|krank\w+|enfermedad",
        special_category=True,
    ),
    Hint(
        "origin, belief or sexuality",
        "sensitive",
        r"ethnic\w*|race|relig\w+|politic\w+|union|sexual\w*|genetic|biometric",
        special_category=True,
    ),
    Hint(
        "claims",
        "sensitive",
        r"claims?|loss(es)?|paid|incurred|accidents?|sini?e?stro?e?s?|sinistri|schade\w*|fraud\w*",
    ),
    Hint("offences", "sensitive", r"convict\w+|offen[cs]es?|criminal|penalty"),
    Hint("money matters", "sensitive", rf"{names.INCOME}|savings|expend\w*|debts?|arrears|credit"),
    FAMILY,
    Hint("work or education", "quasi", r"occupation|job|\w*prof(ession)?|employ\w+|edu\w*|beruf"),
    Hint("something that others can see", "quasi", rf"make|brand|model|colou?r|value|height|^weight( kg)?$|{_VEHICLE}"),
    Hint("something that other insurers know", "quasi", r"bonus|malus|ncd|ncb"),
)


def hints_for(column: str) -> list[Hint]:
    fitting = (hint for hint in HINTS if names.suggests(column, hint.words))
    return [hint for hint in fitting if not (hint.unless and names.suggests(column, hint.unless))]
