"""Text decoding, and the normal forms by which names are compared."""

import codecs
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

# What statistics programs and spreadsheets write where a number is missing.
NO_NUMBER = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"})

_WESTERN = "cp1252"
_OTHER_SCRIPTS = [
    "cp1251",
    "cp1253",
    "cp1255",
    "cp1256",
    "cp874",
    "cp932",
    "cp950",
    "gb18030",
    "euc_kr",
    "euc_jp",
    "koi8_r",
]
_OTHER_LATIN = ["cp1250", "cp1254"]  # told from the Western one only by the language of a long text
_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_SAMPLE_BYTES = 2**16


def decode_text(content: bytes, *, prose: bool = True) -> str:
    """Decode UTF-8, UTF-16 with its byte order mark, or the legacy encoding that charset-normalizer finds.

    Unless the text is `prose`, as a table of names is not, its likeness to a language does not count.
    """
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return content.decode(encoding, "replace")
    with suppress(UnicodeDecodeError):
        return content.decode()
    return content.decode(_legacy_encoding(content, prose), "replace")


def _legacy_encoding(content: bytes, prose: bool) -> str:
    """Left to itself, charset-normalizer misreads a third of Western texts, so another encoding must clearly win."""
    from charset_normalizer import from_bytes

    lines = (line for line in content.splitlines() if not line.isascii())
    sample = b"\n".join(lines)[:_SAMPLE_BYTES]
    if len(sample) == _SAMPLE_BYTES:
        sample = sample.rpartition(b"\n")[0]  # Not in the middle of a character.
    if len(re.findall(rb"[\x80-\xff]", sample)) < 12:  # Too little to go by.
        return _WESTERN
    has_language = prose and len(sample) > 200
    encodings = [_WESTERN, *_OTHER_SCRIPTS, *(_OTHER_LATIN if has_language else [])]
    matches = from_bytes(sample, cp_isolation=encodings, preemptive_behaviour=False)
    western = next((match for match in matches if _WESTERN in match.could_be_from_charset), None)
    rivals = [
        match.encoding
        for match in matches
        if western is None
        or match.chaos < western.chaos - 0.1
        or (has_language and match.coherence > western.coherence + 0.02)
    ]
    return rivals[0] if rivals else _WESTERN


def tidy(text: str) -> str:
    """Return text in composed Unicode form, with single spaces inside and none around."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    """Return what is left of a name when case, spacing and Unicode form are set aside."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(2**14)
def name_key(name: str) -> str:
    """Fold the name of a column or field, so that `File Name`, `file_name` and `filename` are one."""
    return folded(name).replace(" ", "").replace("_", "")


@lru_cache(2**14)
def spelling_key(text: str) -> str:
    """Fold a tag, so that `Hip-Hop`, `hip hop` and `HipHop` are one. A minus sign in front stays."""
    return re.sub(r"(?<=\w)[-\u2010-\u2015]+(?=\w)", "", folded(text).replace(" ", ""))


def split_values(text: str) -> list[str]:
    """Split at `;` only: `Pop/Rock`, `R&B` and `Folk, World` are one value each."""
    return [value for part in text.split(";") if (value := part.strip())]


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def count(number: int, noun: str) -> str:
    """Return a number with its noun, as in `1 song` and `1,200 songs`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    """Return the first few names, and how many more there are."""
    return separator.join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
