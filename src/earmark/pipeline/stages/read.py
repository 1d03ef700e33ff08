"""Stage 1: from the settings to the corpus."""

from dataclasses import replace

from earmark.labels.corpus import Corpus
from earmark.labels.feedback import Feedback
from earmark.labels.read import read_corpus
from earmark.pipeline import systems
from earmark.work import Work


def read(work: Work, *, identify: bool = False, needs_named_labels: bool = True) -> Corpus:
    """Read all that the settings name, but for the audio itself. Unknown names are refused before any work.

    A corpus may have no labels, unless `tags` or `classes` names some and it `needs_named_labels`.
    """
    settings = work.settings
    systems.chosen_systems(settings)
    corpus = read_corpus(work, Feedback.read(settings), identify=identify)
    if needs_named_labels and (settings.tags or settings.classes):
        corpus.require_labels()
    if not (settings.tables or settings.social_tags or settings.scores):
        return corpus
    from earmark.tables.features import read_song_features, read_song_social_tags  # here, as they load pyarrow
    from earmark.tables.scores import read_scores

    scores = {} if corpus.no_labels else settings.scores
    return replace(
        corpus,
        tables={name: read_song_features(file, corpus) for name, file in settings.tables.items()},
        social=read_song_social_tags(settings.social_tags, corpus) if settings.social_tags else {},
        scores={name: read_scores(file, corpus, system=name) for name, file in scores.items()},
    )
