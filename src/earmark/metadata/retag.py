"""Changing text fields of an audio file, and nothing else in it."""

import fcntl
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from mutagen.aiff import AIFF
from mutagen.flac import FLAC
from mutagen.id3 import COMM, ID3, TXXX, Encoding, Frames
from mutagen.mp3 import MP3
from mutagen.mp4 import MP4, MP4FreeForm
from mutagen.oggflac import OggFLAC
from mutagen.oggopus import OggOpus
from mutagen.oggvorbis import OggVorbis
from mutagen.wave import WAVE

from earmark._util.files import PARTIAL_SUFFIX
from earmark._util.text import folded, name_key, split_values
from earmark.errors import Missing
from earmark.metadata.containers import (
    ID3_FRAMES,
    MP4_ATOMS,
    field_values,
    open_audio,
    pictures,
    riff_chunks,
    text_fields,
)

_ID3_FORMATS = (MP3, AIFF, WAVE)
_FORMATS = (*_ID3_FORMATS, MP4, FLAC, OggFLAC, OggOpus, OggVorbis)
_ID3V1_BYTES = 128


class Edit(NamedTuple):
    """A field's values before and after. Unless it `replaces` them, `new` starts with all of `old`."""

    field: str
    old: list[str]
    new: list[str]
    replaces: bool


def plan_edits(path: Path, wanted: dict[str, list[str]], *, replace: bool) -> list[Edit]:
    """Return the edits that give each field its wanted values, or raise `Missing` if the file cannot take them."""
    with _reasons():
        fields = text_fields(_open(path), path)
        edits = []
        for field, values in wanted.items():
            old = _values(fields, field)
            new = values if replace else old + [value for value in values if folded(value) not in map(folded, old)]
            if sorted(new) != sorted(old):
                edits.append(Edit(field, old, new, replace))
        if edits and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise Missing("the file is read-only")
        if edits and not os.access(path.resolve().parent, os.W_OK):
            raise Missing("its folder is read-only, and a safe write needs a copy there")
        return edits


def make_edits(path: Path, edits: list[Edit]) -> None:
    """Edit a copy, check it, and put it in the file's place. If that fails, raise `Missing` and leave the file be."""
    with _reasons(), _replacing(path.resolve()) as copy:
        audio = _open(path)
        fields = text_fields(audio, path)
        if any(_values(fields, edit.field) != edit.old for edit in edits):
            raise Missing("another program has changed its tags; write again")
        (_save_id3 if isinstance(audio, _ID3_FORMATS) else _save_others)(audio, copy, edits)

        written = type(audio)(copy)
        now = text_fields(written, copy)
        for edit in edits:
            if sorted(_values(now, edit.field)) != sorted(edit.new):
                raise Missing(f"{edit.field} would read back as {'; '.join(_values(now, edit.field))!r}")
        others = fields.keys() - {name for name in fields for edit in edits if name_key(name) == name_key(edit.field)}
        if any(now.get(name) != fields[name] for name in others) or sorted(pictures(written)) != sorted(
            pictures(audio)
        ):
            raise Missing("writing would change its other tags")
        if _audio_digest(copy) != _audio_digest(path):
            raise Missing("writing would change its audio; the file may be damaged")


def _open(path: Path) -> Any:
    if not path.is_file():
        raise Missing("no such file")
    audio = open_audio(path)
    if not isinstance(audio, _FORMATS):
        raise Missing("damaged, or not mp3, FLAC, Ogg, Opus, m4a, AIFF or WAV")
    return audio


def _values(fields: dict[str, list[str]], field: str) -> list[str]:
    return list(dict.fromkeys(value for text in field_values(fields, field) for value in split_values(text)))


@contextmanager
def _reasons() -> Iterator[None]:
    try:
        yield
    except Missing:
        raise
    except Exception as error:  # On damaged files mutagen raises more than its own errors.
        raise Missing(getattr(error, "strerror", None) or str(error) or type(error).__name__) from None


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Yield a copy of a file, which replaces it when the block ends without an error.

    Unlike in `files.atomic`, the copy's name follows from the file's, so that the next write clears what a killed
    one left in the library. The lock keeps two writes from sharing that copy.
    """
    copy = path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:32]}{PARTIAL_SUFFIX}")
    with path.open("r+b") as original:
        try:
            fcntl.flock(original, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Missing("another program is writing to it") from None
        before = os.fstat(original.fileno())
        _check_unchanged(path, before)
        try:
            copy.unlink(missing_ok=True)
            copy.touch(mode=stat.S_IRUSR | stat.S_IWUSR, exist_ok=False)
            shutil.copyfile(path, copy)
            yield copy
            for owner in ((-1, before.st_gid), (before.st_uid, -1)):
                with suppress(OSError):  # Only root may give a file away.
                    os.chown(copy, *owner)
            with suppress(PermissionError):  # FAT drives have no permissions to set.
                shutil.copystat(path, copy)
                os.utime(copy)  # Players and backups go by this time.
            with copy.open("rb") as written:
                os.fsync(written.fileno())
            _check_unchanged(path, before)
            copy.replace(path)
        except BaseException:
            copy.unlink(missing_ok=True)
            raise


def _check_unchanged(path: Path, before: os.stat_result) -> None:
    now = path.stat()
    if (now.st_ino, now.st_size, now.st_mtime_ns) != (before.st_ino, before.st_size, before.st_mtime_ns):
        raise Missing("another program has changed it; write again")


def _audio_digest(path: Path) -> bytes:
    from earmark._util.media import open_media  # only `--apply` needs FFmpeg

    digest = hashlib.sha256()
    with open_media(path) as container:
        for packet in container.demux(container.streams.audio[0]):
            digest.update(bytes(packet))
    return digest.digest()


def _to_store(edit: Edit, stored: list[Any]) -> list[Any]:
    """Keep what a field stores as it is spelled there. A new field takes the values that were found elsewhere."""
    return edit.new if edit.replaces or not stored else [*stored, *edit.new[len(edit.old) :]]


def _named(names: list[str], field: str, default: str) -> str:
    return next((name for name in names if name_key(name) == name_key(field)), default)


def _save_others(original: Any, copy: Path, edits: list[Edit]) -> None:
    audio = type(original)(copy)
    if audio.tags is None:
        audio.add_tags()
    atoms = {name: atom for atom, name in MP4_ATOMS.items()}
    for edit in edits:
        if not isinstance(original, MP4):
            key = _named([key for key, _ in audio.tags], edit.field, edit.field.upper())
            audio.tags[key] = _to_store(edit, audio.tags.get(key, []))
        elif key := atoms.get(name_key(edit.field), ""):
            audio.tags[key] = _to_store(edit, audio.tags.get(key, []))
        else:
            prefix = "----:com.apple.iTunes:"
            key = _named(list(audio.tags), prefix + edit.field, prefix + edit.field.upper())
            values = _to_store(edit, audio.tags.get(key, []))
            audio.tags[key] = [MP4FreeForm(value.encode()) if isinstance(value, str) else value for value in values]
    audio.save()


def _save_id3(audio: Any, copy: Path, edits: list[Edit]) -> None:
    # Untranslated, the frames of v2.3 stay as they are. A file with only ID3v1 gets those values in its new ID3v2
    # tag too, as players that find one no longer look at the other.
    only_v1 = audio.tags is not None and audio.tags.version < (2,)
    version = 4 if audio.tags is not None and audio.tags.version >= (2, 4) else 3
    if isinstance(audio, WAVE):
        _mend_riff_size(copy)
    audio = type(audio)(copy, translate=False, load_v1=only_v1, v2_version=version)
    if audio.tags is None:
        audio.add_tags()
    if audio.tags.version[:2] == (2, 2) and audio.tags.unknown_frames:
        raise Missing("its ID3v2.2 tag has frames that no later version can hold")
    if audio.tags.version[:2] == (2, 2):
        audio.tags.update_to_v23()
    for edit in edits:
        frame = _id3_frame(audio.tags, edit.field, version)
        frame.text = _to_store(edit, [text for text in frame.text if str(text)])
        frame.encoding = Encoding.UTF8 if version == 4 else Encoding.UTF16
        audio.tags[frame.HashKey] = frame
    with copy.open("r+b") as file:
        if isinstance(audio, MP3):
            # mutagen would write ID3v1 anew from the ID3v2 frames, so it is taken off and put back as it was.
            start = file.seek(max(0, copy.stat().st_size - _ID3V1_BYTES))
            v1 = tail if (tail := file.read()).startswith(b"TAG") else b""
            file.truncate(start if v1 else None)
        file.seek(0)
        # By default v2.3 values would be joined with `/`, which `Pop/Rock` makes ambiguous.
        audio.tags.save(file, v2_version=version, v23_sep=None)
        if isinstance(audio, MP3):
            file.seek(0, os.SEEK_END)
            file.write(v1)


def _mend_riff_size(path: Path) -> None:
    """Some programs state too large a size, and a tag added at that place could not be found again."""
    size = path.stat().st_size
    with path.open("r+b") as file:
        if 8 + int.from_bytes(file.read(12)[4:8], "little") <= size:
            return
        end = max(file.tell() + length + length % 2 for _, length in riff_chunks(file))
        if not -1 <= size - end < 8:
            raise Missing("the file is cut off, or its header was never finished")
        file.truncate(end)  # Adds a missing pad byte, or drops the stub of a chunk header.
        file.seek(4)
        file.write((end - 8).to_bytes(4, "little"))


def _id3_frame(tags: ID3, field: str, version: int) -> Any:
    """Return the frame in which the file has this field already, or else an empty one."""
    if name_key(field) == "comment":
        return next((frame for frame in tags.getall("COMM") if not frame.desc), COMM(lang="eng"))
    standard = [frame_id for frame_id, name in ID3_FRAMES.items() if name == name_key(field)]
    present = [tags[frame_id] for frame_id in standard if frame_id in tags]
    present += [frame for frame in tags.getall("TXXX") if name_key(frame.desc) == name_key(field)]
    if present:
        return present[0]
    if standard and not (standard == ["TMOO"] and version == 3):  # TMOO is new in v2.4.
        return Frames[standard[0]]()
    return TXXX(desc=field.upper())
