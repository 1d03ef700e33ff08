"""Reading a table of predictions, as earmark wrote it or as a spreadsheet saved it again."""

import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from earmark._util.text import split_values, tidy
from earmark.corpus.table import read_table
from earmark.errors import UserError
from earmark.metadata.embedded import Embedded
from earmark.metadata.guesses import is_own_field, own_field


class Prediction(NamedTuple):
    """A row of the table. An empty tag says that earmark predicts nothing for the song in that category."""

    path: str  # as in a table: see `corpus.cells.path_text`
    category: str
    tag: str
    probability: float | None = None
    confirmed: bool = False  # by the user, so it is written as their own label


def blank_rows(path: str, embedded: Embedded, categories: Iterable[str]) -> list[tuple[str, str, str, None]]:
    """Return the rows that take a song's old guesses away, given the categories in which it now gets no tag.

    A guess in one of the user's fields may have come from any category.
    """
    return [
        (path, category, "", None)
        for category in categories
        if any(not is_own_field(field) or field.upper() == own_field(category) for field in embedded.guesses)
    ]


def read_predictions(table: str | Path | IO[bytes], *, min_probability: float | None = None) -> list[Prediction]:
    """Return the rows of a file or a stream. One under `min_probability` is left without its tag."""
    if isinstance(table, str | Path):
        return _read(Path(table), min_probability)
    with tempfile.NamedTemporaryFile(prefix="earmark-") as file:
        shutil.copyfileobj(table, file)
        file.flush()
        try:
            return _read(Path(file.name), min_probability)
        except UserError as error:
            raise UserError(str(error).replace(file.name, "standard input")) from None


def _read(path: Path, min_probability: float | None) -> list[Prediction]:
    table = read_table(path, key_columns=["path"])
    columns = [table.column(name) for name in ("path", "category", "tag")]
    probabilities = table.find("probability") if min_probability is None else table.column("probability")
    rows = []
    for number, cells in table.rows:
        file, category, tags = (cells[column] for column in columns)
        if tags and file and not category:
            raise table.error("the category is empty", number)
        if not file or not category:  # A song known only by its id has predictions but no file.
            continue
        text = "" if probabilities is None else cells[probabilities]
        probability = _probability(text)
        if min_probability is not None:
            if probability is None and text:
                raise table.error(f"the probability {text!r} is not a number from 0 to 1", number)
            if probability is not None and probability < min_probability:
                tags = ""
        rows += [Prediction(file, tidy(category), tidy(tag), probability) for tag in split_values(tags) or [""]]
    return rows


def _probability(text: str) -> float | None:
    with suppress(ValueError):
        number = float(text.replace(",", ".").removesuffix("%"))
        number = round(number / 100, 12) if text.endswith("%") else number
        return number if 0 <= number <= 1 else None
    return None
