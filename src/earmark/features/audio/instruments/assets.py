"""The classifiers' parameters: the shipped ones, or those trained on the user's solo recordings."""

import json
from pathlib import Path

from earmark._util.code import code_digest
from earmark._util.digests import content_digest, digest
from earmark._util.files import write_atomically
from earmark.settings import Settings


def find_parameters(given: Path | None, settings: Settings) -> Path:
    """Return the parameters to use."""
    assert given is not None  # the option has a default
    return train_on_solos(settings.solos, settings.cache)[0] if settings.solos else given


def solo_files(table: Path) -> list[Path]:
    """Return a table of solo recordings, and the files that it lists."""
    from earmark.features.audio.instruments.solo_examples import read_solos

    return [table, *(Path(solo.path) for solo in read_solos(table))]


def train_on_solos(table: Path, cache: Path, *, recompute: bool = False) -> tuple[Path, Path]:
    """Return the files of the parameters and of their summary, training only if the cache lacks them."""
    from earmark.features.audio.instruments.solo_training import train
    from earmark.features.reading import reader_versions

    key = digest(
        code_digest(Path(__file__).parent), reader_versions("audio"), list(map(content_digest, solo_files(table)))
    )
    parameters, summary = (cache / "assets" / f"instruments-{key}{suffix}" for suffix in (".npz", ".json"))
    if recompute or not (parameters.exists() and summary.exists()):
        write_atomically(summary, json.dumps(train(table, parameters), indent=1).encode())
    return parameters, summary
