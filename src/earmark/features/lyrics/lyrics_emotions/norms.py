"""Tables of word norms in the layouts of ANEW, Warriner et al., NRC-VAD and the Glasgow Norms, on one scale."""

import re
from contextlib import suppress
from pathlib import Path

from earmark.corpus.table import Table, read_table

DIMENSIONS = ("valence", "arousal", "dominance")
WORD_COLUMNS = ("word", "words", "term")
RATING_COLUMNS = (
    ("valence", "ValMn", "V.Mean.Sum", "VAL", "valence mean"),
    ("arousal", "AroMn", "A.Mean.Sum", "AROU", "arousal mean"),
    ("dominance", "DomMn", "D.Mean.Sum", "DOM", "dominance mean"),
)
# NRC-VAD and one copy of the Glasgow Norms name their columns alike, so the values have to tell the scale.
SCALES = ((0, 1), (-1, 1), (1, 9))
_SENSE = re.compile(r"\w ?\(.*\)$")


def read_norms(path: Path) -> list[tuple[str, tuple[float, ...]]]:
    """Return each word with its valence, arousal and dominance from 1 to 9, or raise `UserError`.

    Entries for one sense of a word, such as "toast (bread)", are left out: lyrics do not say which sense they mean.
    """
    table = read_table(path, key_columns=WORD_COLUMNS)
    word_column = table.column(*WORD_COLUMNS)
    columns = [table.column(*names) for names in RATING_COLUMNS]
    rows = table.rows
    if table.header[columns[1] : columns[1] + 2] == ["AROU", ""]:
        # The publisher's Glasgow file has a second header row, with M, SD and N under each name.
        second = read_table(path, key_columns=["M"])
        means = {column for column, name in enumerate(second.header) if name.upper() == "M"}
        if not means.issuperset(columns) or any(second.header[word_column : word_column + 1]):
            raise table.error("its two header rows do not line up; M belongs under each of AROU, VAL and DOM")
        rows = second.rows
    entries = [
        (number, word, [_number(table, number, column, cells[column]) for column in columns])
        for number, cells in rows
        if (word := cells[word_column]) and not _SENSE.search(word)
    ]
    if not entries:
        raise table.error("it rates no words")

    def outside(scale: tuple[int, int]) -> list[tuple[int, float]]:
        return [
            (number, value) for number, _, values in entries for value in values if not scale[0] <= value <= scale[1]
        ]

    low, high = scale = min(SCALES, key=lambda scale: len(outside(scale)))
    if strays := outside(scale):
        number, value = strays[0]
        raise table.error(f"{value:g} is off the scale; ratings run from 1 to 9, from 0 to 1 or from -1 to 1", number)
    return [(word, tuple(1 + 8 * (value - low) / (high - low) for value in values)) for _, word, values in entries]


def _number(table: Table, row: int, column: int, cell: str) -> float:
    # No rating reaches a thousand, so a comma can only be a decimal comma.
    with suppress(ValueError):
        return float(cell.replace(",", ".").replace("−", "-"))
    raise table.error(f"{table.header[column]} is {cell!r}, which is not a number", row)
