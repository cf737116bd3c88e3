"""When two texts are the same name or level, and when a text is a blank."""

import re
import unicodedata
from collections.abc import Iterable

SURE_BLANKS = frozenset({"", "#N/A", "#NULL!", "<NA>", "NaN", "nan", "NaT", "\\N"})
BLANKS = SURE_BLANKS | {"NA", "N/A", "n/a", "NULL", "null"}  # the user can declare these to be levels
# Among numbers or dates these can mean nothing else. Among text they may be levels.
VALUE_BLANKS = BLANKS | {
    spelling
    for word in ("na", "n/a", "n.a.", "nan", "null", "none", "missing", "?", ".", "-", "--", "\u2013", "\u2014")
    for spelling in (word, word.upper(), word.title())
}

_INVISIBLE = dict.fromkeys([*range(9), *range(14, 27), 0x7F, 0x200B, 0xFEFF])  # and stray control characters
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----")
_CASE_MATTERS = re.compile(r"(?!no$|ok$)..?|(?:(.)\1)+")  # symbols such as Co and CO, and genotypes such as AaBb
_WHOLE_WITH_POINT = re.compile(r"^(-?\d+)\.0$")


def tidy(text: str) -> str:
    """Without the differences that nobody can see."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", tidy(text)).translate(_PLAIN_PUNCTUATION)


def name_key(name: str) -> str:
    return _WHOLE_WITH_POINT.sub(r"\1", _plain(name)).casefold()


def level_key(level: str) -> str:
    """The same for spellings of one level: New York, NEW YORK and "new york."."""
    plain = _WHOLE_WITH_POINT.sub(r"\1", _plain(level))
    plain = plain.removesuffix(".") or plain
    return plain if _CASE_MATTERS.fullmatch(plain.casefold()) else plain.casefold()


def listed(texts: Iterable[str], most: int = 8) -> str:
    """Users' texts for a message."""
    quoted = [repr(text if len(text) <= 60 else text[:57] + "...") for text in texts]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")
