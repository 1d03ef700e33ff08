"""Starting, renaming, merging, deleting and restoring tags."""

from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from pydantic import Base64Bytes

from earmark.corpus.playlists import is_playlist, read_playlist
from earmark.corpus.table_formats import TableError
from earmark.corpus.tags import Tag
from earmark.errors import UserError
from earmark.labels.answers import PICKED
from earmark.labels.tag_names import tag_key
from earmark.review.calls.lists import Words
from earmark.review.calls.replies import Json, shown_songs
from earmark.review.state import Session
from earmark.search.ranking import score_songs


def start_tag(session: Session, tag: Tag, words: Words = "", songs: list[str] = []) -> Tag:  # noqa: B006
    """Start a tag from words, from songs that have it, or from both."""
    library = session.library
    catalogue, rows = library.catalogue, list(map(library.row, songs))
    if not (words.strip() or rows):
        raise UserError("describe the tag in a few words, or choose some songs that have it")
    if tag_key(tag) in catalogue.tags():
        raise UserError(f"there is already a tag {tag.name!r} in {tag.category!r}")
    if words.strip():
        # If words cannot be understood here, no tag is left that depends on them.
        score_songs(library.index, words, tags=catalogue.tags().values())
    for row in rows:
        library.check_audio(row)
    tag = catalogue.start(tag, words)
    catalogue.answer((tag, row, True, PICKED) for row in rows)
    return tag


def playlist_songs(session: Session, name: str, content: Base64Bytes) -> Json:
    """Return the songs of an uploaded playlist, and its entries that name none."""
    if not is_playlist(name):
        raise UserError(f"{name} is not an m3u, m3u8 or pls file")
    with TemporaryDirectory() as folder:
        file = Path(folder, "playlist" + name[name.rindex(".") :])
        file.write_bytes(content)
        try:
            playlist = read_playlist(file, session.library.index.finder)
        except TableError as error:
            raise TableError(name, error.cause, error.row) from None
    songs = shown_songs(session.library, playlist.rows)
    return {"name": PurePath(name).stem, "songs": songs, "missing": playlist.missing}


def rename_tag(session: Session, tag: Tag, name: str) -> Tag:
    """Rename a tag, which merges it with any other of that name in its category."""
    return session.library.catalogue.rename(tag, name)


def delete_tag(session: Session, tag: Tag) -> None:
    """Stop learning and suggesting a tag."""
    session.library.catalogue.delete(tag)


def restore_tag(session: Session, tag: Tag) -> None:
    """Take back a renaming, a merge or a deletion."""
    session.library.catalogue.restore(tag)


CALLS = (start_tag, playlist_songs, rename_tag, delete_tag, restore_tag)
