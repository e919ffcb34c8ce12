"""What a column's name says about its cells."""

import re

_CODES = ("id", "code", "zip", "plz", "fips", "phone", "fax", "sku", "isbn", "iban")
_SHORT_CODES = {"tel", "ean", "ssn"}
"""Too many ordinary words end like these, so they count only as words of their own."""
_NUMBERED = ("number", "num", "nbr", "nr")
_ORDINARY_WORD = re.compile(
    "^(bid|kid|mid)$|(aid|valid|acid|liquid|fluid|humid|grid|lipid|covid|solid|hybrid|rapid|[ilnrv]oid)$"
)
_THINGS = {"account", "card", "client", "customer", "employee", "flight", "patient", "subject", "vendor"}
_PERSONAL = re.compile(
    r"(mail|phone|mobile|address|addr|street|passport|login|^user|^ip|surname)$"
    r"|(first|last|full|given|family|user|customer|client|patient|employee|holder|contact|person|member)name$"
)
_POSTAL = re.compile(r"(zip|postal|post)code$|(zip|plz|fips)$")
_BOOKED = re.compile(
    r"(amount|amt|balance|change|charge|cost|credit|debit|fee|income|net|paid|payment|price|profit|qty"
    r"|quantity|revenue|sale|tax|total)s?"
)
_CALENDAR_TOPS = {"month": 12, "weekday": 7, "day": 31, "hour": 24}


def words(name: str) -> list[str]:
    """The words of a column's name: "customerID" gives customer, id."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def names_a_code(name: str) -> bool:
    """As `customer_id`, `MERCHZIP` and `order no` do, however the words are joined."""
    *before, last = words(name) or [""]
    if last in _SHORT_CODES or (before and last in ("number", "no", "nr", "nbr")):
        return True
    return last.endswith(_CODES) and not _ORDINARY_WORD.search(last)


def may_name_a_code(name: str) -> bool:
    """`CARDNUM` and `vendor` are codes, but `child_num` may be a count. The cells must decide."""
    joined = "".join(words(name))
    return joined in _THINGS or (joined.endswith(_NUMBERED) and joined not in _NUMBERED)


def is_personal(name: str) -> bool:
    return bool(_PERSONAL.search("".join(words(name))))


def is_postal(name: str) -> bool:
    """Whether it names a code of a place, which may begin with a zero."""
    return bool(_POSTAL.search("".join(words(name))))


def is_booked(name: str) -> bool:
    """Whether it names a sum of money or a quantity of goods, which a refund or a return makes negative."""
    return any(map(_BOOKED.fullmatch, words(name)))


def calendar_top(name: str) -> int | None:
    """The highest month, day or hour, if it names one. "Visits per day" and "sales of month" do not."""
    *before, last = words(name) or [""]
    return None if {"per", "of"} & {*before} else _CALENDAR_TOPS.get(last)


def share_top(name: str) -> int | None:
    """What stands for the whole, if it names a share."""
    own = {*words(name.replace("%", " percent "))}
    if own & {"percent", "percentage", "pct"}:
        return 100
    return 1 if own & {"probability", "proportion"} else None
