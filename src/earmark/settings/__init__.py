"""What a user can set, its validation, and the stages that each setting affects."""

import os
from collections.abc import Mapping
from contextlib import suppress
from enum import Flag, auto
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


class Stage(Flag):
    """The stages of `pipeline/stages/` that a setting affects. AUDIO, CONTEXT and NETWORK are the parts of `extract`.

    A job is given only the settings of its stage, and has the defaults of all others.
    """

    READ = auto()
    AUDIO = auto()
    CONTEXT = auto()  # lyrics, covers and social tags
    NETWORK = auto()
    SELECT = auto()
    SPLIT = auto()
    TRAIN = auto()
    EVALUATE = auto()
    PUBLISH = auto()
    STEMS = auto()


READ, AUDIO, CONTEXT, NETWORK, SELECT, SPLIT, TRAIN, EVALUATE, PUBLISH, STEMS = Stage
NO_STAGE = Stage(0)


def _setting(stages: Stage, default: Any, description: str, **limits: Any) -> Any:
    return Field(
        default, description=description, json_schema_extra={"stages": [stage.name for stage in stages]}, **limits
    )


class Settings(BaseOptions):
    """The keys of `config.yaml`. Relative paths start at the working folder."""

    songs: Songs | None = _setting(
        READ | PUBLISH, None, "A table, a table for each part, a folder of music or of CAL500."
    )
    audio_folder: UserPath | None = _setting(READ, None, "Where a table's paths start, if not at the table.")
    subset: Literal["small", "medium", "large", "full"] | None = _setting(READ, None, "Which subset of FMA.")
    tags: Names | None = _setting(READ, None, "Label columns or embedded fields with any number of values.")
    classes: Names = _setting(READ, [], "Label columns or embedded fields with one value per song.")
    playlists: Paths = _setting(READ, [], "Playlists, or folders of them; each teaches a tag of its name.")
    answers: UserPath | None = _setting(
        READ | PUBLISH, None, "The folder of the answers and tag edits of `earmark review`."
    )
    only_tags: Names | None = _setting(READ, None, "Learn these tags and no others.")
    aliases: dict[str, Alias] = _setting(READ | PUBLISH, {}, "Label values to read as another tag, or as no label.")
    genre_folders: bool = _setting(READ, True, "If no file has a genre, take one level of folders for genres.")
    empty_means: Literal["unknown", "negative"] = _setting(READ, "unknown", "What an empty label cell says.")
    min_songs: int = _setting(READ, 10, "Rarer tags are left out.", ge=1)
    drop_untagged: bool = _setting(READ, False, "Neither train on nor score a song with none of the learned tags.")
    fixed_split: bool = _setting(READ, True, "Use the train, validation and test parts of a corpus that has them.")
    folds: int = _setting(SPLIT, 10, "Number of folds; a `fold` column overrides it.", ge=2)
    group_by: str = _setting(READ | SPLIT, "artist", "Songs that share this value stay in one fold; or `none`.")
    seed: int = _setting(SPLIT | TRAIN, 0, "Seeds the folds and every fit.", ge=0, lt=2**32)
    repeats: int = _setting(SPLIT, 1, "Evaluate with this many seeds, from `seed` on, and pool them.", ge=1, le=100)
    excerpt: tuple[float, float] | Literal["spread"] = _setting(
        AUDIO | NETWORK | TRAIN | STEMS,
        (30.0, 60.0),
        "Start and end of the part to analyse in seconds, or windows across the whole song.",
    )
    systems: Systems | None = _setting(SELECT, None, "Systems to run, by name or in full; by default all with data.")
    ablate: Names = _setting(SELECT, [], "Systems to run again without each of their features in turn.")
    tables: dict[str, UserPath] = _setting(READ | SELECT | TRAIN, {}, "Your own feature tables or embeddings, by name.")
    scores: dict[str, UserPath] = _setting(
        READ | SELECT | EVALUATE, {}, "Other systems' tables of id, category, tag, score, by name."
    )
    networks: dict[str, Network] = _setting(
        NETWORK | SELECT, {}, "Pretrained networks, each a feature and a system, by name."
    )
    feature_files: Paths = _setting(AUDIO | CONTEXT | SELECT, [], "Your own features.")
    social_tags: UserPath | None = _setting(READ, None, "A table of id, tag, relevance.")
    lexicon: UserPath | None = _setting(CONTEXT, None, "A valence, arousal and dominance table.")
    musicnn_weights: UserPath | None = _setting(AUDIO, None, "A folder that holds the musicnn checkpoints.")
    sentence_encoder: UserPath | None = _setting(CONTEXT, None, "A folder that holds the sentence encoder.")
    solos: UserPath | None = _setting(AUDIO, None, "A table of solo recordings to retrain `instruments` on.")
    stems: Names = _setting(STEMS, [], "Ids of songs whose excerpt and drum stems are written as audio.")
    results: str = _setting(READ, "results", "Folder for the results.", pattern="^[^{}]+$")
    cache: UserPath = _setting(NO_STAGE, Path(".earmark-cache"), "Folder for computed work.", validate_default=True)
    decode_seconds: int = _setting(
        READ | AUDIO | CONTEXT | NETWORK | PUBLISH | STEMS,
        30,
        "A file that takes longer than this to read is skipped.",
        ge=1,
    )
    online: bool = _setting(CONTEXT, False, "Look up missing lyrics, covers and social tags.")
    services: Services = _setting(CONTEXT, Services(), "Which services answer, and where they are.")
    features: dict[str, dict[str, Any]] = _setting(
        AUDIO | CONTEXT | SELECT, {}, "Options of each feature, by its name."
    )
    learners: dict[str, dict[str, Any]] = _setting(TRAIN, {}, "Options of each learner, by its name.")

    @classmethod
    def affecting(cls, stages: Stage) -> set[str]:
        """Return the names of the settings that affect any of these stages."""
        extras: dict[str, Any] = {name: setting.json_schema_extra for name, setting in cls.model_fields.items()}
        return {name for name, extra in extras.items() if any(stage.name in extra["stages"] for stage in stages)}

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
