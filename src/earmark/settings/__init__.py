"""What a user can set, and its validation."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from earmark.network_settings import Network
from earmark.options import BaseOptions
from earmark.settings.services import Services


def _as_list(value: Any) -> Any:
    """`--config tags=genre,mood` delivers one string where YAML would deliver a list."""
    if isinstance(value, str | int | float):
        return [part.strip() for part in str(value).split(",") if part.strip()]
    return value


def _as_cell(value: Any) -> Any:
    """Several tags, or none, as a label cell would hold them."""
    return "; ".join(map(str, value)) if isinstance(value, list) else "" if value is None else value


Names = Annotated[list[str], BeforeValidator(_as_list), AfterValidator(lambda names: list(dict.fromkeys(names)))]
Alias = Annotated[str, BeforeValidator(_as_cell)]
UserPath = Annotated[Path, BeforeValidator(str), AfterValidator(lambda path: path.expanduser().absolute())]


def _as_paths(value: Any) -> Any:
    """One existing file may have a comma in its name, as playlists do."""
    is_one = isinstance(value, Path) or (isinstance(value, str) and os.path.lexists(os.path.expanduser(value)))  # noqa: PTH111
    return [value] if is_one else _as_list(value)


class SplitTables(BaseOptions):
    """A songs table for each part of a fixed split."""

    train: UserPath = Field(description="The songs to fit on.")
    validation: UserPath | None = Field(None, description="The songs to choose options and thresholds on.")
    test: UserPath = Field(description="The songs to score.")

    def paths(self) -> dict[str, Path]:
        """Return the tables that are given, by their part."""
        return {part: path for part, path in self if path}


Songs = Annotated[
    Annotated[UserPath, Tag("path")] | Annotated[SplitTables, Tag("split")],
    Discriminator(lambda value: "split" if isinstance(value, Mapping | SplitTables) else "path"),
]
Paths = Annotated[list[UserPath], BeforeValidator(_as_paths)]


class SystemEntry(BaseOptions):
    """A system of your own. What it leaves out is taken from the system or feature of its name."""

    name: str = Field(description="Its name in the results.")
    features: Names | None = Field(None, min_length=1, description="Features, tables and networks.")
    learner: str | None = Field(None, description="booster, svm, fusion, linear, or a classifier's import path.")
    options: dict[str, Any] = Field({}, description="The learner's options, over those under `learners`.")


def _as_entries(value: Any) -> Any:
    return [value] if isinstance(value, Mapping) else _as_list(value)


Systems = Annotated[
    list[
        Annotated[
            Annotated[str, Tag("name")] | Annotated[SystemEntry, Tag("entry")],
            Discriminator(lambda value: "entry" if isinstance(value, Mapping | SystemEntry) else "name"),
        ]
    ],
    BeforeValidator(_as_entries),
]


class Settings(BaseOptions):
    """The keys of `config.yaml`. Relative paths start at the working folder."""

    songs: Songs | None = Field(None, description="A table, a table for each part, a folder of music or of CAL500.")
    audio_folder: UserPath | None = Field(None, description="Where a table's paths start, if not at the table.")
    subset: Literal["small", "medium", "large", "full"] | None = Field(None, description="Which subset of FMA.")
    tags: Names | None = Field(None, description="Label columns or embedded fields with any number of values.")
    classes: Names = Field([], description="Label columns or embedded fields with one value per song.")
    playlists: Paths = Field([], description="Playlists, or folders of them; each teaches a tag of its name.")
    answers: UserPath | None = Field(None, description="The folder of the answers and tag edits of `earmark review`.")
    only_tags: Names | None = Field(None, description="Learn these tags and no others.")
    aliases: dict[str, Alias] = Field({}, description="Label values to read as another tag, or as no label.")
    genre_folders: bool = Field(True, description="If no file has a genre, take one level of folders for genres.")
    empty_means: Literal["unknown", "negative"] = Field("unknown", description="What an empty label cell says.")
    min_songs: int = Field(10, ge=1, description="Rarer tags are left out.")
    drop_untagged: bool = Field(False, description="Neither train on nor score a song with none of the learned tags.")
    fixed_split: bool = Field(True, description="Use the train, validation and test parts of a corpus that has them.")
    folds: int = Field(10, ge=2, description="Number of folds; a `fold` column overrides it.")
    group_by: str = Field("artist", description="Songs that share this value stay in one fold; or `none`.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds the folds and every fit.")
    repeats: int = Field(1, ge=1, le=100, description="Evaluate with this many seeds, from `seed` on, and pool them.")
    excerpt: tuple[float, float] | Literal["spread"] = Field(
        (30.0, 60.0), description="Start and end of the part to analyse in seconds, or windows across the whole song."
    )
    systems: Systems | None = Field(None, description="Systems to run, by name or in full; by default all with data.")
    ablate: Names = Field([], description="Systems to run again without each of their features in turn.")
    tables: dict[str, UserPath] = Field({}, description="Your own feature tables or embeddings, by name.")
    scores: dict[str, UserPath] = Field({}, description="Other systems' tables of id, category, tag, score, by name.")
    networks: dict[str, Network] = Field({}, description="Pretrained networks, each a feature and a system, by name.")
    feature_files: Paths = Field([], description="Your own features.")
    social_tags: UserPath | None = Field(None, description="A table of id, tag, relevance.")
    lexicon: UserPath | None = Field(None, description="A valence, arousal and dominance table.")
    musicnn_weights: UserPath | None = Field(None, description="A folder that holds the musicnn checkpoints.")
    sentence_encoder: UserPath | None = Field(None, description="A folder that holds the sentence encoder.")
    solos: UserPath | None = Field(None, description="A table of solo recordings to retrain `instruments` on.")
    stems: Names = Field([], description="Ids of songs whose excerpt and drum stems are written as audio.")
    results: str = Field("results", pattern="^[^{}]+$", description="Folder for the results.")
    cache: UserPath = Field(Path(".earmark-cache"), validate_default=True, description="Folder for computed work.")
    decode_seconds: int = Field(30, ge=1, description="A file that takes longer than this to read is skipped.")
    online: bool = Field(False, description="Look up missing lyrics, covers and social tags.")
    services: Services = Field(default_factory=Services, description="Which services answer, and where they are.")
    features: dict[str, dict[str, Any]] = Field({}, description="Options of each feature, by its name.")
    learners: dict[str, dict[str, Any]] = Field({}, description="Options of each learner, by its name.")

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, given: Any) -> Any:
        """A key with nothing after it keeps its default."""
        return {key: value for key, value in given.items() if value is not None or key not in cls.model_fields}

    @field_validator("excerpt", mode="wrap")
    @classmethod
    def _check_excerpt(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        if str(value).strip().casefold() == "spread":
            return "spread"
        with suppress(ValidationError):
            start, end = validate(_as_list(value))
            if start >= 0 and 1 <= end - start <= 600:
                return start, end
        raise ValueError("give a start and an end in seconds, 1 to 600 s apart, such as [30, 60]; or `spread`")

    @field_validator("group_by", mode="before")
    @classmethod
    def _spell_none(cls, value: Any) -> Any:
        return "none" if str(value).casefold() in ("none", "false") else value
