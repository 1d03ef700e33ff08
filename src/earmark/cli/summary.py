"""The closing words of `earmark learn`."""

import shlex
from collections.abc import Iterator

import numpy as np

from earmark._util.text import count, some
from earmark.pipeline.learn import Learned
from earmark.search.quality import TagQuality, lookalikes
from earmark.workspace.results import LEFT_OUT

SHOWN = 5  # of any list of names


def summary(learned: Learned) -> Iterator[str]:
    """Yield the lines."""
    index = learned.index
    has_audio = not np.isnan(index.vectors[:, 0]).all()
    new = f"listened to {learned.listened:,} new" if learned.listened else "nothing new to listen to"
    yield (
        f"{count(len(index.songs), 'song')} in the library; {new}."
        if has_audio
        else f"{count(len(index.songs), 'song')}, without audio."
    )
    yield from learned.notes
    yield ""
    yield from () if learned.corpus.no_labels else _tags(learned)
    yield from _stock(learned)
    yield from _left_out(learned)
    yield ""
    yield from _suggestions(learned)
    yield ""
    yield from _next_steps(learned)


def _stock(learned: Learned) -> Iterator[str]:
    tags, own, lines = learned.suggestions.tags, set(learned.index.labels.tags), []
    counts = learned.suggestions.decisions.sum(axis=0) * [tag not in own for tag in tags]
    for category, columns in learned.suggestions.categories.items():
        if ranked := [column for column in columns[np.argsort(-counts[columns], kind="stable")] if counts[column]]:
            lines.append(f"  {category}: " + some([f"{tags[column].name} ({counts[column]:,})" for column in ranked]))
    if learned.corpus.no_labels:
        yield "There are no tags of yours to learn yet, so these are stock tags, which are a first guess:"
    elif lines:
        yield "Stock tags, which are a first guess, fill the categories that you have not taught:"
    yield from lines


def _tags(learned: Learned) -> Iterator[str]:
    index = learned.index
    tags, suggested = (
        index.labels.tags,
        dict(zip(learned.suggestions.tags, learned.suggestions.decisions.sum(axis=0), strict=True)),
    )
    yield f"Learned {count(len(tags), 'tag')}, and tried each on artists that it had not heard:"
    width = min(30, max(len(tag.name) for tag in tags))
    for category, columns in index.labels.categories.items():
        yield f"  {category}"
        for column in sorted(columns, key=lambda column: -index.qualities[column].examples):
            quality = index.qualities[column]
            counts = f"{quality.examples:>5,} yours, {suggested[tags[column]]:>5,} suggested"
            yield f"    {tags[column].name:<{width}} {counts}   {_verdict(quality)}"
    if pairs := lookalikes(index.labels, index.held_out.scores):
        names = [f"{first.name} and {second.name}" for first, second in pairs]
        yield f"These look like one tag: {some(names, SHOWN, '; ')}. The setting `aliases` merges tags."


def _verdict(quality: TagQuality) -> str:
    if quality.from_answers:
        return "too few songs besides your answers to tell how often it is right"
    if not quality.is_measured:
        return f"too few {'songs' if quality.by_artist else 'artists'} to tell how often it is right"
    finds = f"finds {_in_ten(quality.right, quality.tested)} of yours"
    if quality.positive_only:
        return finds
    if not quality.right:
        return "not recognised yet"
    return f"right {_in_ten(quality.right, quality.given)} times, {finds}"


def _in_ten(part: int, whole: int) -> str:
    """Round down: the figures are slightly high, and only a faultless tag should be called so."""
    return f"{10 * part // whole} in 10" if 10 * part >= whole or not part else "under 1 in 10"


def _left_out(learned: Learned) -> Iterator[str]:
    rare = [f"{tag.name} ({why})" for tag, why in learned.corpus.rare_tags.items()]
    missing = [row.id for row in learned.left_out if row.stage == "playlist"]
    unread = {row.id: f"{row.id} ({row.reason})" for row in learned.left_out if row.stage in ("audio", "song")}
    if rare:
        yield f"Not learned: {some(rare, SHOWN, '; ')}."
    if missing[1:]:  # a note has named the first
        yield f"In a playlist, but not in the library: {some(missing, SHOWN, '; ')}."
    if unread:
        yield f"Could not listen to {count(len(unread), 'song')}: {some(list(unread.values()), SHOWN, '; ')}."
    if max(map(len, (rare, missing, unread))) > SHOWN:
        yield f"{learned.table.with_name(LEFT_OUT)} lists them all."


def _suggestions(learned: Learned) -> Iterator[str]:
    is_asked, is_suggested = ~np.isnan(learned.suggestions.scores), learned.suggestions.decisions
    if not is_asked.any():
        yield "Every song has your own labels, so there was nothing to suggest."
        return
    yield f"Suggested tags for {count(is_suggested.any(axis=1).sum(), 'song')}, in {learned.table}."
    for category, columns in learned.suggestions.categories.items():
        asked, tagged = (int(mask[:, columns].any(axis=1).sum()) for mask in (is_asked, is_suggested))
        # Most songs are on no playlist, and few need a stock mood or instrument.
        labels = learned.index.labels
        expects_one = category == "genre" or (category in labels.categories and category not in labels.positive_only)
        if expects_one and asked > tagged:
            unsure = count(asked - tagged, "song")
            yield f"Unsure of the {category} of {unsure}, of {asked:,} that lack one; they get none."


def _next_steps(learned: Learned) -> Iterator[str]:
    tags = learned.index.labels.tags
    words = shlex.quote(tags[-1].name if tags else "calm piano")
    steps = {"earmark review": "listen to the suggestions, and teach it by yes and no"}
    steps[f"earmark find {words}"] = "rank the library by a tag, or by any words"
    if learned.suggestions.decisions.any():
        steps["earmark write"] = "preview writing the tags into your files"
    if learned.corpus.no_labels:
        steps["earmark learn --playlist FILE"] = "teach a tag of your own; three songs are enough"
    yield "Next:"
    for command, purpose in steps.items():
        yield f"  {command:<{max(map(len, steps))}}   {purpose}"
