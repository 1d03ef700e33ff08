"""Stage 3: which songs and systems take part, and which songs belong together."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.cells import path_text
from earmark.corpus.songs import DROPPED, SIDE_FILE, Skipped
from earmark.corpus.tags import UNKNOWN
from earmark.errors import UserError
from earmark.features.audio.recording import START
from earmark.labels.corpus import Corpus
from earmark.pipeline import systems
from earmark.pipeline.duplicates import near_copies
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.folds import linked_groups, same_value_pairs
from earmark.pipeline.shared_values import shared_values
from earmark.pipeline.systems import FALLBACK, RECORDING, SCORES, System
from earmark.settings import Settings


@dataclass(frozen=True)
class Selection:
    """What there is to learn from. `rows` are the labelled songs that have something usable."""

    rows: Indices
    groups: Indices  # for each of `rows`: songs with one number must not vouch for each other
    copies: Indices  # likewise: songs with one number are one recording
    starts: Floats  # likewise: where its excerpt starts, in seconds
    shared: dict[str, Indices]  # by feature, likewise: songs with one number have its value from their album
    usable: Indices  # labelled or not
    systems: list[System]  # to train, each with those of its features that have data
    coverage: dict[str, float]  # by system, also for those under `scores`
    model_features: list[str]
    features: list[str]  # all that the systems and the model use
    skipped: list[Skipped]
    notes: list[str]


def select(data: FeatureSet, settings: Settings) -> Selection:
    """Find the songs and systems that have data, and which songs belong together."""
    data.corpus.require_labels()
    songs = data.corpus.songs
    wanted, titled = systems.wanted_features(settings), systems.titled_features(settings)
    has_data = {name: data.has_data(name) for name in (*wanted, *data.tables)}
    with_titles = has_data | {name: data.has_data(name, titles=True) for name in titled}
    # Lyrics or a cover that no chosen system reads still make a song, so that `systems` does not move the folds.
    unread = [source for source in ("lyrics", "cover") if source not in data.rows]
    has_unread = np.array([any(song.file(source) for source in unread) for song in songs])
    usable = np.any([has_unread, *with_titles.values()], axis=0)
    labels = data.corpus.labels
    # Every song is an example for a playlist's tag: a weak one against it, if it is not on the list.
    labelled = (labels.truth != UNKNOWN).any(axis=1) | bool(labels.positive_only)
    parts = np.array([song.split for song in songs])
    labelled &= (parts != "") | (parts == "").all()
    if settings.scores:  # another system has scored these songs, whatever we have of them
        usable |= labelled
    skipped, rows = song_problems(data, usable), np.flatnonzero(usable & labelled)
    causes = [row for row in skipped if row.stage != DROPPED] or skipped
    example = f" For {causes[0].id or causes[0].path}: {causes[0].reason}." if causes else ""
    if len(rows) < 2:
        raise UserError(f"fewer than two labelled songs have usable audio, lyrics, a cover or a table row.{example}")

    running, left_out, notes = _runnable(data, settings, rows, has_data, with_titles)
    scored = rows[parts[rows] == "test"] if "test" in parts[rows] else rows
    coverage = {
        system.name: float(np.any([has_data[name][scored] for name in system.features], axis=0).mean())
        for system in running
    } | dict.fromkeys(settings.scores, 1.0)
    if not coverage:
        why = "; ".join(f"{name}: {reason}" for name, reason in left_out.items())
        raise UserError(f"no system can run ({why}).{example}")

    model = [name for name in systems.model_features(settings) if has_data[name][rows].any()]
    if "audio" not in map(wanted.get, model) and FALLBACK in wanted and has_data[FALLBACK][rows].any():
        model.append(FALLBACK)
    if not running:
        notes.append("Only the systems under `scores` are judged. Nothing is trained, so this run saves no model.")
    unavailable = (name for name in data.unavailable if name in wanted and _has_source(data, wanted[name]))
    notes += [f"{name} is left out: {data.unavailable[name]}" for name in unavailable]
    if lost := int((~usable).sum()):
        notes.append(f"{lost} of {len(songs)} songs have nothing usable and are left out; skipped.csv says why.")
    copies, starts = _recordings(data, rows)
    pairs = same_value_pairs([songs[row].group for row in rows]), same_value_pairs(list(map(str, copies)))
    used = sorted({*model, *(name for system in running for name in system.features)})
    return Selection(
        rows=rows,
        groups=linked_groups(len(rows), *pairs),
        copies=copies,
        starts=starts,
        shared=shared_values(data, used, rows),
        usable=np.flatnonzero(usable),
        systems=running,
        coverage=coverage,
        model_features=model,
        features=used,
        skipped=skipped + [Skipped(name, "", "system", reason) for name, reason in left_out.items()],
        notes=notes,
    )


def _runnable(
    data: FeatureSet, settings: Settings, rows: Indices, has_data: dict[str, Mask], with_titles: dict[str, Mask]
) -> tuple[list[System], dict[str, str], list[str]]:
    """Return the systems that have data and their ablations, why each of the others is left out, and notes."""
    running, left_out, notes = [], {}, []
    entries = {entry if isinstance(entry, str) else entry.name: entry for entry in settings.systems or ()}
    for system in systems.chosen_systems(settings):
        if system.learner == SCORES:
            continue
        present = with_titles if len(system.features) == 1 else has_data
        features = [name for name in system.features if present[name][rows].any()]
        if not features:
            source = systems.feature_sources(system.features, settings).get(system.features[0], "")
            left_out[system.name] = _why_not(data, system.features[0], source)
            continue
        if len(features) == 1 and system.name == "concatenated":
            left_out[system.name] = f"only {features[0]} of its parts has data"
            if system.name in entries:
                notes.append(f"concatenated is left out: {left_out[system.name]}.")
            continue
        lacking = [name for name in system.features if name not in features]
        if lacking and not isinstance(entries.get(system.name, ""), str):
            notes.append(f"{system.name} runs without {', '.join(lacking)}, for which no labelled song has data.")
        running.append(system.only(features))
        if system.name in settings.ablate and len(features) > 1:
            running += running[-1].ablations()
        elif system.name in settings.ablate:
            notes.append(f"{system.name} has no ablation: only {features[0]} of its parts has data.")
    for name, count in Counter([*(system.name for system in running), *settings.scores]).items():
        if count > 1:
            raise UserError(f"ablate: the name {name!r} is that of an ablation: give your system another")
    return running, left_out, notes


def with_unlabelled(selection: Selection, corpus: Corpus) -> Selection:
    """Return the selection with all usable songs as its rows. An unlabelled song joins the group of its artist."""
    rows, labelled = selection.usable, np.searchsorted(selection.usable, selection.rows)

    def extended(numbers: Indices) -> Indices:
        everyone = np.arange(len(rows)) + len(rows)
        everyone[labelled] = numbers
        return everyone

    pairs = (
        same_value_pairs([corpus.songs[row].group for row in rows]),
        same_value_pairs(list(map(str, extended(selection.groups)))),
    )
    starts = np.full(len(rows), np.nan, dtype=np.float32)
    starts[labelled] = selection.starts
    shared = {name: extended(numbers) for name, numbers in selection.shared.items()}
    return replace(
        selection,
        rows=rows,
        groups=linked_groups(len(rows), *pairs),
        copies=extended(selection.copies),
        starts=starts,
        shared=shared,
    )


def _has_source(data: FeatureSet, source: str) -> bool:
    own = any(song.file(source) for song in data.corpus.songs)
    return own or any(row.key and not row.is_title for row in data.rows.get(source, ()))


def _why_not(data: FeatureSet, name: str, source: str) -> str:
    if source and not _has_source(data, source):
        return f"no song has {source.replace('_', ' ').replace('cover', 'a cover')}"
    return str(data.unavailable.get(name, "no labelled song has data for it"))


def song_problems(data: FeatureSet, usable: Mask) -> list[Skipped]:
    """Return a row for each song left out, each source that could not be read, and each feature that is missing.

    A cover or lyrics file that cannot be used gets one row, however many songs share it.
    """
    songs = data.corpus.songs
    nothing = "it is left out, as it has no usable audio, lyrics, cover, social tags or table row"
    problems = {row: [(DROPPED, nothing)] for row in np.flatnonzero(~usable).tolist()}
    side_files: Counter[tuple[str, str]] = Counter()
    for source, outcomes in data.rows.items():
        steps = {feature.step: name for name, feature in data.features.items() if feature.source == source}
        reasons = {step: data.values(name, data.everyone).reasons() for step, name in steps.items()}
        for row, outcome in enumerate(outcomes):
            by_step = {step: by_row[row] for step, by_row in reasons.items() if row in by_row}
            if by_step and len(by_step) == len(steps) and len(set(by_step.values())) == 1:
                by_step = {source: by_step.popitem()[1]}
            if outcome.problem:
                by_step = {source: outcome.problem}
            file = getattr(songs[row], source, "")
            if source in by_step and file not in ("", songs[row].path):
                side_files[file, by_step[source]] += 1
            elif by_step and not outcome.is_title:
                problems.setdefault(row, []).extend(by_step.items())
    return [
        Skipped(songs[row].id, path_text(songs[row].path), stage, reason)
        for row in sorted(problems)
        for stage, reason in problems[row]
    ] + [
        Skipped("", path_text(file), SIDE_FILE, f"{reason}; it is ignored for {count:,} song{'s' if count > 1 else ''}")
        for (file, reason), count in side_files.items()
    ]


def _recordings(data: FeatureSet, rows: Indices) -> tuple[Indices, Floats]:
    """Return a number for each song that its copies share, and where its excerpt starts."""
    pairs, starts = [same_value_pairs([])], np.full(len(rows), np.nan, dtype=np.float32)
    if RECORDING in data.features:
        recordings = data.block(RECORDING, rows).matrix
        pairs.append(near_copies(recordings))
        starts = recordings[:, START]
    # Without audio, a cover or lyrics is all that there is of a song, so a second copy of that is a duplicate.
    has_audio = ~np.isnan(starts)
    for source, outcomes in data.rows.items():
        counts = has_audio if source == "audio" else ~has_audio & (source != "social_tags")
        keys = [
            outcomes[row].key if counted and not outcomes[row].is_title else ""
            for row, counted in zip(rows, counts, strict=True)
        ]
        pairs.append(same_value_pairs(keys))
    return linked_groups(len(rows), *pairs), starts
