"""Keeping identifiers and personal details out of the model file."""

import hashlib
import re
from collections.abc import Collection

from oddrow.columns import names

_CONTACT = re.compile(r"\S@\S|://|(?:\d[ ().-]{0,2}){9}|^\d+\w? \w+ [^\W\d]|\b\d+\.\d+\.\d+\.\d+\b")
"""An e-mail, web, street or IP address, or the nine digits or more of a phone, account or card number."""
_SERIAL = re.compile(r"\d\D{0,2}\d\D{0,2}\d")
_MANY_LEVELS = 20
"""Fewer codes than this, under a name that says nothing, are classes of things rather than identifiers.

A judgement: lower hides more levels from explanations, and higher saves more of them in clear.
"""
_HASH_BYTES = 6
"""Of 100,000 levels, two share a hash of 48 bits in about one column in 50,000."""
_HASHED = "\0"


def are_identifiers(name: str, levels: Collection[str]) -> bool:
    """Whether the levels of a column identify people, accounts or things."""
    if not levels:
        return False
    # A flag such as `has_email` holds no address.
    if names.is_personal(name) and len(levels) > 2 and max(map(len, levels)) > len("false"):
        return True
    if 2 * sum(map(is_contact, levels)) >= len(levels):
        return True
    numbered = 2 * sum(bool(_SERIAL.search(level)) for level in levels) >= len(levels)
    coded = names.names_a_code(name) or names.may_name_a_code(name)
    many = len(levels) >= _MANY_LEVELS
    return (coded and (numbered or names.words(name)[-1].endswith("id"))) or (many and (numbered or coded))


def is_contact(text: str) -> bool:
    return bool(_CONTACT.search(text))


def salt_for(levels: Collection[str]) -> str:
    """Differs between columns, so hashes cannot be compared across files, yet a fit stays reproducible."""
    return hashlib.blake2b("\0".join(levels).encode(), digest_size=16).hexdigest()


def hashed(text: str, salt: str) -> str:
    """A hash of the text without case and spaces, so that variants can be matched, then one of all of it."""
    parts = (
        hashlib.blake2b(form.encode(), digest_size=_HASH_BYTES, salt=bytes.fromhex(salt)).hexdigest()
        for form in (folded(text), text)
    )
    return _HASHED + "".join(parts)


def is_hashed(level: str) -> bool:
    return level.startswith(_HASHED)


def folded(level: str) -> str:
    """What two spellings of a level share if they differ only in case and spaces, hashed or not."""
    return level[: 1 + 2 * _HASH_BYTES] if is_hashed(level) else "".join(level.split()).casefold()
