"""Reading a table of predictions, as earmark wrote it or as a spreadsheet saved it again."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from earmark._util.text import split_values, tidy
from earmark.corpus.table import read_table
from earmark.corpus.table_formats import TableError
from earmark.workspace.prediction_table import PredictionRow


def read_predictions(table: str | Path | IO[bytes], *, needs_probabilities: bool = False) -> list[PredictionRow]:
    """Return the rows of a file or a stream."""
    if isinstance(table, str | Path):
        return _read(Path(table), needs_probabilities)
    with tempfile.NamedTemporaryFile(prefix="earmark-") as file:
        shutil.copyfileobj(table, file)
        file.flush()
        try:
            return _read(Path(file.name), needs_probabilities)
        except TableError as error:
            raise TableError("standard input", error.cause, error.row) from None


def _read(path: Path, needs_probabilities: bool) -> list[PredictionRow]:
    table = read_table(path, key_columns=["path"])
    columns = [table.column(name) for name in ("path", "category", "tag")]
    probabilities = table.column("probability") if needs_probabilities else table.find("probability")
    states, rows = table.find("file_state"), []
    for number, cells in table.rows:
        file, category, tags = (cells[column] for column in columns)
        if tags and file and not category:
            raise table.error("the category is empty", number)
        if not file or not category:  # A song known only by its id has predictions but no file.
            continue
        text, state = ("" if column is None else cells[column] for column in (probabilities, states))
        probability = _probability(text)
        if needs_probabilities and probability is None and text:
            raise table.error(f"the probability {text!r} is not a number from 0 to 1", number)
        names = split_values(tidy(tags.replace("\0", ";"))) or [""]
        rows += [PredictionRow(file, tidy(category), name, probability, state) for name in names]
    return rows


def _probability(text: str) -> float | None:
    with suppress(ValueError):
        number = float(text.replace(",", ".").removesuffix("%"))
        number = round(number / 100, 12) if text.endswith("%") else number
        return number if 0 <= number <= 1 else None
    return None
