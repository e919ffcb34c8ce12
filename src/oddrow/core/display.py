"""Text for display: escaping users' text, hiding passwords, and wording counts and lists."""

import re
from collections.abc import Callable, Sequence

_JOINING = r"[\u0600-\u0dff\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]"
"""Arabic and Indic scripts and emoji, in which a joiner changes what is drawn."""
_UNSEEN = re.compile(
    # Control codes and direction marks; then characters of no width; then spaces that pass for the usual one.
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
    r"\xad\u034f\u180e\u200b\u2060-\u2064\u3164\ufeff\u2000-\u2008\u200a\u205f]"
    rf"|(?<!{_JOINING})[\u200c\u200d]|[\u200c\u200d](?!{_JOINING})"
    r"|(?<!\d)[\xa0\u2009\u202f]|[\xa0\u2009\u202f](?![\d%€$£])"  # In an amount, these are good typography.
)
_LETTER = r"\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT = re.compile(rf"([{_LETTER}](?:[{_LETTER}\u200c\u200d\d '.,/-]*[{_LETTER}\d])?)")
_PASSWORD = re.compile(r"(://[^:@/]*:).*(?=@)|(password\s*=).*", re.IGNORECASE | re.DOTALL)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def first_few(items: Sequence[str], most: int = 3) -> str:
    return ", ".join(items[:most]) + ", ..." * (len(items) > most)


def inert(text: str) -> str:
    """The text with invisible characters escaped, so that they cannot control a terminal or go unseen."""
    return _UNSEEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def isolated(
    text: str, wrap: Callable[[str], str] = "\u2068{}\u2069".format, plain: Callable[[str], str] = str
) -> str:
    """The text with each right-to-left phrase in a bidi isolate, so that two of them never change places."""
    parts = _RIGHT_TO_LEFT.split(text)
    return "".join(wrap(part) if place % 2 else plain(part) for place, part in enumerate(parts))


def without_password(text: str) -> str:
    """The text with anything that could be the password of a database address hidden."""
    return _PASSWORD.sub(lambda match: (match[1] or match[2]) + "***", text)
