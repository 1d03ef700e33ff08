"""A corpus with its settings, and the whole of extraction in one process."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from earmark._util.types import Doubles
from earmark._util.workers import Workers
from earmark.cache import Cache
from earmark.corpus.identity import Identify
from earmark.corpus.songs import Corpus
from earmark.corpus.tags import UNKNOWN
from earmark.features.assets import prepare_features
from earmark.features.reading import Reader
from earmark.pipeline import context, systems
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.fingerprints import Fingerprints
from earmark.pipeline.scanning import ScannedFile, Table, read_social, read_tables, scan
from earmark.pipeline.song_steps import Progress, audio_items, extract_rows
from earmark.pipeline.stages.select import scored_labels
from earmark.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

SONG_COLUMNS = ("id", "path", "title", "artist", "album", "lyrics", "cover", "fold", "split", "group")


@dataclass(frozen=True, repr=False)
class Dataset:
    """Songs, their labels and the user's tables, with the settings by which they were read."""

    settings: Settings
    corpus: Corpus
    tables: dict[str, Table] = field(default_factory=dict)
    social: context.Social = field(default_factory=dict)
    scores: dict[str, Doubles] = field(default_factory=dict)  # other systems', as (songs, tags)
    files: dict[str, ScannedFile] = field(default_factory=dict)  # by path

    def __repr__(self) -> str:
        return f"<earmark dataset: {len(self.corpus.songs):,} songs, {len(self.corpus.labels.tags):,} tags>"

    @cached_property
    def songs(self) -> "pd.DataFrame":
        """A row for each song, by its id. An empty string means that the song has no such thing."""
        import pandas as pd

        columns = {name: [getattr(song, name) for song in self.corpus.songs] for name in SONG_COLUMNS}
        return pd.DataFrame(columns, dtype=object).set_index("id")

    @cached_property
    def labels(self) -> "pd.DataFrame":
        """A row for each song, and a `(category, tag)` column of 1, 0, or NA where the label is unknown."""
        import pandas as pd

        labels = self.corpus.labels
        columns = pd.MultiIndex.from_tuples(labels.tags, names=["category", "tag"])
        return pd.DataFrame(labels.truth, self.songs.index, columns).astype("Int8").mask(labels.truth == UNKNOWN)


def read_dataset(settings: Settings, cache: Cache, workers: Workers, identify: Identify | None = None) -> Dataset:
    """Read all that the settings name, but for the audio itself."""
    corpus, files = scan(settings, cache, workers, identify or Fingerprints(cache, workers, settings.decode_seconds))
    tables, social = read_tables(settings, corpus), read_social(settings, corpus)
    return Dataset(settings, corpus, tables, social, _read_scores(settings, corpus), files)


def _read_scores(settings: Settings, corpus: Corpus) -> dict[str, Doubles]:
    if corpus.no_labels or not settings.scores:
        return {}
    from earmark.tables.scores import read_scores  # here, as it loads pyarrow

    judged = replace(corpus, labels=scored_labels(corpus))
    return {name: read_scores(file, judged, system=name) for name, file in settings.scores.items()}


def extract_features(
    dataset: Dataset,
    names: Iterable[str],
    cache: Cache,
    workers: Workers,
    *,
    titled: Collection[str] = (),
    progress: Progress = lambda done, total: None,
) -> FeatureSet:
    """Fetch, look up and extract what the named features need and the cache lacks.

    Those in `titled` describe titles even if no song has lyrics.
    """
    settings, corpus, answers = dataset.settings, dataset.corpus, None
    sources = systems.feature_sources(names, settings)
    items = audio_items(song.path for song in corpus.songs)
    of_audio = [name for name, source in sources.items() if source == "audio" and items]
    of_context = context.with_source(sources, corpus, dataset.social, settings, titled)
    features, unavailable = prepare_features([*of_audio, *of_context], settings)
    if of_context and context.may_look_up(settings):
        answers = context.look_up_songs(corpus, dataset.social, {each.source for each in features.values()}, settings)
        corpus.notes.extend(note for note in answers.notes if note not in corpus.notes)
    reader = Reader("audio", settings.excerpt, settings.decode_seconds)
    values = {"audio": extract_rows(items, features.values(), reader, cache, workers, progress=progress)}
    values |= context.extract_context(
        corpus.songs, features.values(), dataset.social, answers, settings, cache, workers
    )
    return FeatureSet(corpus, features, values, dataset.tables, unavailable, cache, settings.seed)
