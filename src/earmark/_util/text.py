"""Bytes to text, and the spellings that count as the same."""

import unicodedata

# What statistics programs and spreadsheets write where a number is missing.
NO_NUMBER = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"})


def decode_text(content: bytes) -> str:
    """Decode UTF-8, UTF-16 with its byte order mark, or Windows-1252."""
    if content.isascii():  # Spares most runs the import.
        return content.decode()
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""


def tidy(text: str) -> str:
    """Return text in composed Unicode form, with single spaces inside and none around."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    """Return what is left of a name when case, spacing and Unicode form are set aside."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    """Fold the name of a column or field, so that `File Name`, `file_name` and `filename` are one."""
    return folded(name).replace(" ", "").replace("_", "")


def split_values(text: str) -> list[str]:
    """Split at `;` only: `Pop/Rock`, `R&B` and `Folk, World` are one value each."""
    return [value for part in text.split(";") if (value := part.strip())]
