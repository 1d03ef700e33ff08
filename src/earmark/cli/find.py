"""`earmark find`."""

import argparse
import sys

from earmark._util.text import printable
from earmark.cli.arguments import positive
from earmark.cli.output import warn
from earmark.corpus.cells import path_text, write_csv
from earmark.corpus.playlists import m3u_text
from earmark.errors import UserError
from earmark.pipeline.examples import read_examples
from earmark.search.catalogue import open_catalogue
from earmark.search.ranking import rank
from earmark.workspace import Workspace

COLUMNS = ("path", "artist", "title", "score")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It searches the library as `earmark learn` last heard it, under your answers since."
    parser.add_argument("words", metavar="WORDS", nargs="*", help="a description in English, or a tag of yours")
    for flag, purpose in (("--like", "to find more of"), ("--unlike", "to steer away from")):
        parser.add_argument(
            flag, action="append", default=[], metavar="PATH", help=f"a song, folder or playlist {purpose}"
        )
    parser.add_argument("--top", type=positive, default=25, metavar="N", help="how many songs to list; default: 25")
    parser.add_argument("--format", choices=("csv", "m3u"), default="csv")


def main(options: argparse.Namespace) -> int:

    words = " ".join(options.words)
    if not (words.strip() or options.like):
        raise UserError('say what to find, as in `earmark find "calm piano"` or `earmark find --like SONG`')
    catalogue = open_catalogue(Workspace.open())
    index = catalogue.index
    like, unlike = (read_examples(index, paths) if paths else None for paths in (options.like, options.unlike))
    for note in (note for examples in (like, unlike) if examples for note in examples.notes):
        warn(note)
    rows, scores = rank(index, words, like, unlike, tags=catalogue.tags().values())
    songs = [index.songs[row] for row in rows[: options.top]]
    if options.format == "m3u":
        sys.stdout.write(m3u_text(songs))
    else:
        cells = (
            (path_text(song.path or song.id), printable(song.artist), printable(song.title), round(float(score), 4))
            for song, score in zip(songs, scores, strict=False)
        )
        write_csv(sys.stdout, COLUMNS, cells)
    return 0
