"""Lyrics as people save them, turned into the words that are sung."""

import unicodedata
from collections import Counter

import regex

_APOSTROPHES = str.maketrans(dict.fromkeys("’‘ʼ`´′", "'") | dict.fromkeys("\u00ad\u200b\ufeff", ""))

_SECTION = (
    r"(?:(?:repeat|pre|post|final|last|first|second|third|1st|2nd|3rd|guitar)[ -]{0,2}){0,2}"
    r"(?:chorus|verse|bridge|refrain|hook|intro|outro|interlude|instrumental|solo|spoken|repeat)"
    r"(?:[ \d#x×*]|one|two|three|twice){0,12}"
)
# Every repeat is bounded or cannot restart, so that the time stays linear in the text.
_MARKS = regex.compile(
    r"\[[^\[\]\n]*\]"  # [Chorus], and LRC's [01:02.03] and [ar:Artist]
    r"|<\d{1,3}:[\d.:]{1,9}>"  # enhanced LRC's stamp on each word
    rf"|[({{] ?{_SECTION}(?::[^(){{}}\n]{{0,60}})?[)}}]"
    r"|\b(?:[x×] ?\d{1,2}|\d{1,2} ?[x×](?!\w))(?!\w)"
)
_HEADING = regex.compile(rf"\W{{0,4}}{_SECTION}\W{{0,4}}")

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTERS = rf"[[\p{{L}}\p{{M}}]--{_UNSPACED}]+"
_WORD = regex.compile(rf"({_UNSPACED}+)|({_LETTERS}(?:'{_LETTERS})*'?)", regex.VERSION1)
_CLITICS = ("s", "d", "m", "ll", "re", "ve")


def fold(text: str) -> str:
    """Give one spelling to text that differs only in case, Unicode form or the shape of its apostrophes."""
    return unicodedata.normalize("NFKC", text.translate(_APOSTROPHES)).casefold()


def sung_lines(lyrics: str) -> str:
    """Return the folded text, less time stamps, LRC headers and section marks."""
    lines = (line.strip() for line in _MARKS.sub(" ", "\n".join(fold(lyrics).splitlines())).split("\n"))
    return "\n".join(line for line in lines if not _HEADING.fullmatch(line))


def count_words(lyrics: str) -> dict[str, int]:
    """Count the words of `sung_lines`.

    Scripts that are written without spaces give overlapping pairs of characters, the usual stand-in for words.
    """
    counts: Counter[str] = Counter()
    for (run, word), count in Counter(_WORD.findall(sung_lines(lyrics))).items():
        terms = [_plain(word)] if word else [run[start : start + 2] for start in range(max(1, len(run) - 1))]
        for term in terms:
            counts[term] += count
    return dict(counts)


def _plain(word: str) -> str:
    """Read "lovin'" as "loving" and "baby's" as "baby"."""
    # "'rain'" ends in a closing quotation mark; a dropped g seldom follows a vowel, but for these few verbs.
    dropped_g = word.endswith(("goin'", "doin'", "bein'", "seein'")) or (
        word.endswith("in'") and len(word) > 4 and word[-4] not in "aeiou"
    )
    if dropped_g:
        return word[:-1] + "g"
    word = word.removesuffix("'")
    head, apostrophe, tail = word.rpartition("'")
    return head if apostrophe and tail in _CLITICS else word
