"""The job that settles the experiment: which songs and systems take part, and in which folds."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.corpus.cells import path_text, save_csv
from earmark.corpus.songs import UNKNOWN, Skipped, Song
from earmark.errors import UserError
from earmark.experiment.duplicates import near_copies
from earmark.experiment.folds import Indices, crossing, linked_groups, same_value_pairs, stratified_folds
from earmark.experiment.systems import System
from earmark.features.audio.recording import START
from earmark.pipeline.dataset import Dataset
from earmark.pipeline.jobs import Job
from earmark.pipeline.plan import say


@dataclass
class Split:
    """`rows` are the labelled songs that have something usable. `folds`, `groups` and `starts` follow them."""

    rows: list[int]
    folds: list[int]
    fold_names: list[str]
    groups: list[int]
    starts: list[float]
    usable: list[int]  # labelled or not
    systems: list[dict[str, Any]]  # each with those of its features that have data
    coverage: dict[str, float]
    model_features: list[str]
    duplicates: list[list[str]]
    skipped: list[Any]
    notes: list[str]

    @classmethod
    def read(cls, job: Job) -> "Split":
        return cls(**json.loads(Path(job.order["split"]).read_bytes()))


def split_songs(job: Job) -> None:
    order, data = job.order, Dataset(job)
    songs = data.corpus.songs
    has_data = {name: data.has_data(name) for name in (*data.features, *data.tables)}
    asked = [System(**spec) for spec in order["systems"] if spec["name"] in order["named"]]
    with_titles = {name: data.has_data(name, titles=True) for system in asked for name in system.features}
    unread = np.array([bool(set(order["unread"]) & _local_sources(song)) for song in songs])
    usable = np.any([unread, *has_data.values(), *with_titles.values()], axis=0)
    skipped = _song_problems(data, usable)
    rows = np.flatnonzero(usable & (data.corpus.labels.truth != UNKNOWN).any(axis=1))
    if len(rows) < 2:
        example = f" For {skipped[0].id}: {skipped[0].reason}." if skipped else ""
        raise UserError(f"fewer than two labelled songs have usable audio, lyrics, a cover or a table row.{example}")

    systems, coverage = [], {}
    for system in (System(**spec) for spec in order["systems"]):
        named = system.name in order["named"]
        alone = named and len(system.features) == 1
        features = [name for name in system.features if (with_titles if alone else has_data)[name][rows].any()]
        if len(features) >= (2 if system.name == "concatenated" and not named else 1):
            systems.append({**asdict(system), "features": features})
            coverage[system.name] = float(np.any([has_data[name][rows] for name in features], axis=0).mean())
        else:
            reason = f"only {features[0]} of its parts has data" if features else "no labelled song has data for it"
            skipped.append(Skipped(system.name, "", "system", reason))
    if not systems:
        example = f" For {skipped[0].id}: {skipped[0].reason}."
        raise UserError(
            f"no labelled song has data for {', '.join(spec['name'] for spec in order['systems'])}.{example}"
        )

    copies, starts = _recordings(data, rows)
    given_groups = linked_groups(len(rows), same_value_pairs([songs[row].group for row in rows]))
    groups = linked_groups(len(rows), *(same_value_pairs(list(map(str, part))) for part in (given_groups, copies)))
    folds, fold_names, notes = _folds(job, data, rows, groups, given_groups, copies)
    duplicates: dict[int, list[str]] = {}
    for place in np.flatnonzero(np.bincount(copies)[copies] > 1):
        duplicates.setdefault(copies[place], []).append(songs[rows[place]].id)

    for note in notes:
        say(note)
    if lost := int((~usable).sum()):
        say(f"{lost} of {len(songs)} songs have nothing usable and are left out; skipped.csv says why.")
    job.check_wanted()
    by_song = ((songs[row].id, fold_names[fold]) for row, fold in zip(rows, folds, strict=True))
    save_csv(job.results / "folds.csv", ("id", "fold"), by_song)
    result = Split(
        rows=rows.tolist(),
        folds=folds.tolist(),
        fold_names=fold_names,
        groups=groups.tolist(),
        starts=starts.tolist(),
        usable=np.flatnonzero(usable).tolist(),
        systems=systems,
        coverage=coverage,
        model_features=[name for name in order["model_features"] if has_data[name][rows].any()],
        duplicates=list(duplicates.values()),
        skipped=skipped,
        notes=notes,
    )
    job.finish(vars(result))


def _local_sources(song: Song) -> set[str]:
    return {source for source, file in (("lyrics", song.lyrics), ("cover", song.cover)) if file}


def _song_problems(data: Dataset, usable: NDArray[np.bool_]) -> list[Skipped]:
    """Return a row for each source that could not be read, each feature that is missing, and each song left out."""
    problems: dict[int, list[tuple[str, str]]] = {}
    for source, values in data.sources.items():
        steps = {feature.step: feature for feature in data.features.values() if feature.source == source}
        reasons = {step: data.values(feature, data.everyone).reasons() for step, feature in steps.items()}
        for row, outcome in enumerate(values.rows):
            by_step = {step: by_row[row] for step, by_row in reasons.items() if row in by_row}
            if len(by_step) == len(steps) and len(set(by_step.values())) == 1:
                by_step = {source: by_step.popitem()[1]}
            if outcome.problem:
                by_step = {source: outcome.problem}
            if by_step and not outcome.is_title:
                problems.setdefault(row, []).extend(by_step.items())
    for row in np.flatnonzero(~usable).tolist():
        problems.setdefault(row, [("song", "it has no audio, lyrics, cover, social tags or table row")])
    songs = data.corpus.songs
    return [
        Skipped(songs[row].id, path_text(songs[row].path), stage, reason)
        for row in sorted(problems)
        for stage, reason in problems[row]
    ]


def _recordings(data: Dataset, rows: Indices) -> tuple[Indices, NDArray[np.float32]]:
    """Return a number for each song that its copies share, and where its excerpt starts."""
    pairs, starts = [same_value_pairs([])], np.full(len(rows), np.nan, dtype=np.float32)
    if "recording" in data.features:
        recordings = data.block("recording", rows).matrix
        pairs.append(near_copies(recordings))
        starts = recordings[:, START]
    # Without audio, a cover or lyrics is all that there is of a song, so a second copy of that is a duplicate.
    heard = ~np.isnan(starts)
    for source, values in data.sources.items():
        outcomes = (values.rows[row] for row in rows)
        counts = heard if source == "audio" else ~heard & (source != "social_tags")
        keys = [outcome.key * (bool(ok) and not outcome.is_title) for outcome, ok in zip(outcomes, counts, strict=True)]
        pairs.append(same_value_pairs(keys))
    return linked_groups(len(rows), *pairs), starts


def _folds(
    job: Job, data: Dataset, rows: Indices, groups: Indices, given_groups: Indices, copies: Indices
) -> tuple[Indices, list[str], list[str]]:
    """Return each song's fold, the folds' names, and notes for the user."""
    order, notes = job.order, []
    songs = [data.corpus.songs[row] for row in rows]
    if songs[0].fold:
        names = sorted({song.fold for song in songs}, key=lambda name: (len(name), name))
        folds = np.array([names.index(song.fold) for song in songs])
        for what, numbers in ((f"values of `{order['group_by']}`", given_groups), ("duplicated recordings", copies)):
            if len(split_up := crossing(numbers, folds)):
                firsts = [songs[int(np.argmax(numbers == number))] for number in split_up[:10]]
                shown = ", ".join(song.id if numbers is copies else song.group for song in firsts)
                notes.append(
                    f"The `fold` column is obeyed, but {len(split_up)} {what} cross its folds, which flatters the "
                    f"scores: {shown}{', ...' if len(split_up) > 10 else '.'}"
                )
    else:
        count = min(order["folds"], len(np.unique(groups)))
        folds = stratified_folds(data.corpus.labels.truth[rows], groups, count, order["seed"])
        names = [str(fold) for fold in range(count)]
        if 1 < count < order["folds"]:
            notes.append(
                f"There are only {count} groups of songs to keep apart, so {count} folds, not {order['folds']}."
            )
    if len(names) < 2:
        raise UserError(
            f"all usable labelled songs fall in one fold, by the `fold` column, by `group_by: {order['group_by']}` or "
            "as copies of one recording. Add songs, or set `group_by` to another column or to `none`."
        )
    return folds, names, notes
