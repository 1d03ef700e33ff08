"""What a write is asked to do, and which category goes into which field."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from earmark._util.text import name_key
from earmark.errors import UserError, nearest
from earmark.tagfiles.marks import MARK_FIELD, own_field
from earmark.workspace.prediction_table import PredictionRow

# These identify a song or hold something other than words, so a tag added to one would spoil it.
_NOT_FOR_TAGS = re.compile(
    rf"title|album|(album)?artist|date|bpm|track(number)?|.*lyrics|coverart|metadatablockpicture|{name_key(MARK_FIELD)}"
)


@dataclass(frozen=True)
class WriteRequest:
    """By default, the library as it stands, with each category in its `own_field`."""

    rows: Sequence[PredictionRow] | None = None  # a table, in place of the library's own guesses
    is_published: bool = False  # It is the one in the results folder, and so speaks for the whole library.
    field: str = ""
    categories: Sequence[str] = ()  # by default all or, given a `field`, the one of its name
    min_probability: float = 0  # A guess under it counts as none.
    guesses: bool = True  # If not, only what the user has said is written.
    confirmed: bool = False  # The user has checked the table, so its rows are yeses.
    clears: bool = False  # Nothing is added, and every guess goes: from the `field`, or from all.

    def __post_init__(self) -> None:
        is_a_name = re.fullmatch(r"[A-Za-z][\w -]*", self.field, re.ASCII)
        if self.field and (not is_a_name or _NOT_FOR_TAGS.fullmatch(name_key(self.field))):
            raise UserError(
                f"the field {self.field!r} cannot hold tags; try genre, mood, grouping, comment or a name of your own"
            )

    def fields(self, categories: Iterable[str]) -> dict[str, str]:
        """Return the field for each of the categories that is to be written, by the category's `name_key`."""
        names = {name_key(category): category for category in reversed(list(categories))}
        chosen = self.categories or ([self.field] if self.field else list(names.values()))
        for category in chosen:
            if names and name_key(category) not in names:
                known = sorted(names.values())
                if self.categories:
                    raise UserError(f"there is no category {category!r} to write.{nearest(category, known)}")
                raise UserError(
                    f"none of the categories ({', '.join(known)}) is named {self.field!r}. "
                    f"Say which go there, as in --field {self.field}={known[0]}"
                )
        return {name_key(name): self.field or own_field(names.get(name_key(name), name)) for name in chosen}
