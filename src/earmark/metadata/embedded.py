"""What an audio file says about itself."""

from dataclasses import dataclass, field
from pathlib import Path

from earmark.metadata.containers import open_audio, pictures, text_fields

VERSION = 1  # rises whenever a file gives other fields, lyrics or pictures than before
MAX_FIELD_CHARACTERS = 2000


@dataclass(frozen=True)
class Embedded:
    """Short text fields by lower-case name. Lyrics and pictures stay in the file until `corpus.content` reads them."""

    fields: dict[str, list[str]] = field(default_factory=dict)
    has_lyrics: bool = False
    has_cover: bool = False
    problem: str = ""  # a read error, which may pass: such a result is never cached


def read_embedded(path: str | Path) -> Embedded:
    """Read a file's tags. A file that is absent, damaged or not audio has none; decoding it will say why."""
    try:
        if not Path(path).is_file():
            return Embedded()
        audio = open_audio(path)
        fields = text_fields(audio, path)
    except (OSError, ValueError):
        return Embedded()
    has_lyrics = bool(fields.pop("lyrics", None))
    short = {name: [text for text in texts if len(text) <= MAX_FIELD_CHARACTERS] for name, texts in fields.items()}
    return Embedded({name: texts for name, texts in short.items() if texts}, has_lyrics, bool(pictures(audio)))


def read_all_embedded(paths: list[str]) -> list[Embedded]:
    return [read_embedded(path) for path in paths]
