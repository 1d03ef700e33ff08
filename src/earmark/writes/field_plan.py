"""What a write does to one field of one file: the rules of docs/standings.md, in the column "a write"."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from earmark._util.text import name_key
from earmark.corpus.tags import Tag
from earmark.labels.albums import Albums, FieldState
from earmark.labels.evidence import LABEL_FIELDS
from earmark.labels.standings import Standing, Standings
from earmark.labels.tag_names import is_same
from earmark.tagfiles.embedded import Embedded
from earmark.tagfiles.marks import REPLACEABLE, UNCONFIRMED, Mark, Written, signature, token, tokens
from earmark.tagfiles.retag import FieldRequest

Values = dict[str, Written]  # what earmark has put into a field, or has had dismissed there


@dataclass(frozen=True)
class Verdicts:
    """All that a write has to say about one song."""

    fields: Mapping[str, str]  # the `name_key` of the field for each category that is written, by its own
    wanted: Mapping[Tag, Standing]  # the yeses, what was accepted, and the guesses, likeliest first
    judged: Collection[str]  # the categories in which something has said what the song has, and so what it has not
    vocabulary: Collection[Tag]  # the tags that the write knows of
    standings: Standings
    rows: Sequence[int]  # of the song in the `standings`; several if links give its file several names
    clears: bool = False  # every guess is to go

    def values(self, field: str, state: FieldState) -> Values:
        """Return what a field is to hold besides the user's own values. `field` is a `name_key`."""
        values: Values = {}
        present: set[Tag | None] = set()
        for value, written in state.written.items():
            category = written.category or self._category_of(value, field)
            if name_key(category) not in self.fields:
                values[value] = written
                continue
            tag = self.standings.current_of_written(Tag(category, written.first_name or value))
            if written.standing == Standing.DISMISSED:
                if tag is None or self.wanted.get(tag) != Standing.YOURS or not self._goes_to(tag, field):
                    values[value] = written
                    present.add(tag)
            elif standing := self._next(written.standing, tag, name_key(category), field):
                # A guess follows its tag's renaming. So does a yes whose renaming or merge has been undone.
                is_outdated = written.standing == Standing.YOURS and tag and not self._is_name_of(value, tag)
                if tag and (written.standing in REPLACEABLE or is_outdated):
                    name = tag.name if token(tag.name) != token(value) else value
                    values |= {} if token(name) in tokens(state.typed) else {name: self._written(name, tag, standing)}
                else:
                    values[value] = written._replace(category=category, standing=standing)
                present.add(tag)
        for tag, standing in self.wanted.items():
            is_there = tag in present or any(self._is_name_of(value, tag) for value in state.typed)
            if self._goes_to(tag, field) and not is_there and token(tag.name) not in tokens(values):
                values[tag.name] = self._written(tag.name, tag, standing)
        return values

    def _written(self, value: str, tag: Tag, standing: Standing) -> Written:
        """A yes remembers the tag that it was given to, which may since have been merged into this one."""
        record = self.standings.record(tag)
        yeses = (said for row in self.rows if (said := record.said.get(row)) and said.standing == Standing.YOURS)
        first_name = next(yeses, record).first_name
        return Written(tag.category, standing, "" if token(first_name) == token(value) else first_name)

    def _next(self, was: Standing, tag: Tag | None, category: str, field: str) -> Standing:
        """Return the standing under which a value stays in the field, or NONE if it goes, perhaps to be added again."""
        if tag is None:  # It was deleted.
            return Standing.NONE if was in REPLACEABLE else was
        now, wanted = self.standings.strongest(tag, self.rows), self.wanted.get(tag)
        if now == Standing.REJECTED:
            return Standing.NONE
        if wanted == Standing.YOURS:
            return Standing.YOURS
        if was not in REPLACEABLE or now == Standing.YOURS or (now == Standing.KEPT and not self.clears):
            return was
        if self.clears:
            return Standing.NONE
        if now == Standing.ACCEPTED:
            return Standing.ACCEPTED
        is_judged = category in self.judged and self.fields[category] == field
        return Standing.NONE if is_judged or was == Standing.ACCEPTED else was

    def _is_name_of(self, value: str, tag: Tag) -> bool:
        """Say whether a value would be read as this tag if the user had typed it."""
        return is_same(self.standings.current(Tag(tag.category, value)), tag)

    def _goes_to(self, tag: Tag, field: str) -> bool:
        return self.fields.get(name_key(tag.category)) == field

    def _category_of(self, value: str, field: str) -> str:
        """A mark of version 1 does not say. A genre is taken for one, unless it is a tag of what goes there now."""
        coming = [category for category, target in self.fields.items() if target == field]
        known = [
            category
            for category in coming
            if self.standings.current_of_written(Tag(category, value)) in self.vocabulary
        ]
        return next(iter(known or ([field] if field in LABEL_FIELDS else coming)), field)


def is_up_to_date(values: Values, state: FieldState, mark: Mark | None) -> bool:
    """Say whether a field has these values but for order and spelling, and marks each of them.

    A copy of a guess needs a mark of its own, to outlast the song that it was copied from.
    """
    first, second = ({token(value): each.standing for value, each in side.items()} for side in (values, state.written))
    return first == second and tokens(values) <= tokens(mark.written if mark else ())


def wanted_field(albums: Albums, row: int, tags: Embedded, field: str, values: Values) -> FieldRequest:
    """Return how to give a field these values, and its mark. `field` is a `name_key`."""
    typed, before = albums.state(row, field)
    old, new = ([value for value in side if side[value].standing != Standing.DISMISSED] for side in (before, values))
    # What may be the user's keeps its place. After it come the yeses, and the guesses from the likeliest on.
    staying = tokens(value for value in old if before[value].standing not in REPLACEABLE) & tokens(new)
    added = sorted((value for value in new if token(value) not in staying), key=lambda value: -values[value].standing)
    guessed = [value for value in values if values[value].standing in UNCONFIRMED]
    guessed += [value for value in albums.copied(row, field) if token(value) not in tokens(guessed)]
    origin, mark = tags.signature(field), None
    if values or guessed or origin != signature(typed):
        own = list(map(token, typed)) if field == "comment" else typed
        mark = Mark(own, guessed, values, origin, albums.record(row, field))
    return FieldRequest([*typed, *old], [value for value in old if token(value) not in staying], added, mark)
