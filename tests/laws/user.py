"""A collector with a small library of albums, who uses the commands, the app's calls, a tagger and a spreadsheet."""

import contextlib
import csv
import io
import os
import shutil
import time
from pathlib import Path
from typing import NamedTuple

import mutagen
from collection import command
from mutagen import easyid3, easymp4
from workflow.running import RATE, tune

from earmark import cli
from earmark.audio.encode import write_audio
from earmark.review.calls import CALLS
from earmark.review.state import Session
from earmark.search.index import read_index

TABLE = Path("results/predictions.csv")
ANSWERS = Path("earmark-data/answers.csv")
# Each album's format, and the genre of each of its tracks. Odd songs sound bright, and even ones dark.
ALBUMS = {
    "A": (".flac", {0: "Dark", 2: "Dark", 4: "Dark"}),
    "B": (".mp3", {1: "Bright", 3: "Bright", 5: "Bright"}),
    "C": (".flac", {6: "Dark", 8: "Dark"}),
    "D": (".m4a", {7: "Bright", 9: None, 11: None}),
    "E": (".mp3", {10: None, 12: None, 13: None}),
    "F": (".flac", {14: None, 15: None, 17: None}),
}
ALBUM_OF = {song: album for album, (_, genres) in ALBUMS.items() for song in genres}
UNLABELLED = [song for _, genres in ALBUMS.values() for song, genre in genres.items() if not genre]
PLAYLIST = (1, 3, 9)
DARK, BRIGHT, SHINY = ("genre", "Dark"), ("genre", "Bright"), ("playlist", "shiny")
OWN_FIELDS = {category: f"earmark_{category}" for category in ("genre", "playlist", "mood", "instrument", "voice")}

for _field in OWN_FIELDS.values():
    easyid3.EasyID3.RegisterTXXXKey(_field, _field.upper())
    easymp4.EasyMP4Tags.RegisterFreeformKey(_field, _field.upper())


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def first_path(song):
    return Path("music", ALBUM_OF[song], f"{song:02}{ALBUMS[ALBUM_OF[song]][0]}")


def genres(user, *songs):
    return [user.values(song) for song in songs]


def make_library(folder):
    for song, album in ALBUM_OF.items():
        audio = mutagen.File(write_audio(folder / first_path(song), tune(song, bright=song % 2), RATE), easy=True)
        genre = ALBUMS[album][1][song]
        audio.update({"title": f"Song {song}", "artist": f"Artist {album}", "album": f"Album {album}"})
        audio.update({"genre": genre} if genre else {})
        audio.save()
    (folder / "shiny.m3u").write_text("".join(f"{first_path(song)}\n" for song in PLAYLIST))
    command(folder, "learn", "music", "--playlist", "shiny.m3u")
    return folder


class User:
    """Works in a copy of the learned folder, and knows each song by its number wherever its file goes."""

    def __init__(self, learned, parent):
        self.paths = {song: first_path(song) for song in ALBUM_OF}
        os.chdir(shutil.copytree(learned, parent / "work"))
        self.session = Session()

    def run(self, *arguments, status=(0,)):
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                cli.main(list(map(str, arguments)))
            except SystemExit as stop:
                done = Outcome(stop.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
        assert done.status in status, done.err
        return done

    def write(self, *arguments, status=(0,)):
        return self.run("write", *arguments, "--apply", status=status)

    def call(self, name, /, **arguments):
        """Make one of the app's calls. If that starts a job, return the job's result."""
        reply = CALLS[name](self.session, **arguments)
        if not (isinstance(reply, dict) and "running" in reply):
            return reply
        while (job := CALLS["job"](self.session, number=reply["number"]))["running"]:
            time.sleep(0.002)
        assert not job["error"], job["error"]
        return job["result"]

    def shown(self):
        """Return each song as the app shows it."""
        return {int(song["title"].split()[1]): song for song in self.call("songs", query={})["songs"]}

    def standings(self, song, category="genre"):
        return {chip["tag"][1]: chip["status"] for chip in self.shown()[song]["tags"] if chip["tag"][0] == category}

    def answer(self, tag, song, yes):
        self.call("answer", answers=[{"tag": tag, "song": self.shown()[song]["id"], "yes": yes, "how": "asked"}])

    def accept(self, tag, *songs):
        self.call("accept", tag=tag, songs=[self.shown()[song]["id"] for song in songs])

    def write_in_app(self, categories=("genre",), **options):
        return self.call("carry_out", preview=self.call("preview_write", categories=categories, **options)["preview"])

    def values(self, song, field="genre"):
        """Return a field's values as a tagger shows them."""
        texts = mutagen.File(self.paths[song], easy=True).get(field, [])
        return [value.strip() for text in texts for value in text.replace("/", ";").split(";")]

    def retag(self, song, values, field="genre", *, as_v23=False):
        audio = mutagen.File(self.paths[song], easy=True)
        if values:
            audio[field] = list(values)
        elif field in audio:
            del audio[field]
        audio.save(**({"v2_version": 3} if as_v23 and self.paths[song].suffix == ".mp3" else {}))

    def contents(self):
        return {song: path.read_bytes() for song, path in self.paths.items()}

    def move(self, song, name):
        target = Path("music", name).with_suffix(self.paths[song].suffix)
        target.parent.mkdir(parents=True, exist_ok=True)
        self.paths[song] = self.paths[song].rename(target)

    def swap(self, song, other):
        first, second = self.paths[song], self.paths[other]
        spare = first.rename("spare")
        self.paths[other], self.paths[song] = second.rename(first), spare.rename(second)

    def move_folder(self, name, *, copy=False):
        here = Path.cwd()
        os.chdir(shutil.copytree(here, here.with_name(name)) if copy else here.rename(here.with_name(name)))
        self.session = Session()

    def learned_labels(self):
        """Return the songs that the model was told have each tag."""
        index = read_index("results")
        songs = [int(song.title.split()[1]) for song in index.songs]
        columns = zip(index.labels.tags, index.labels.truth.T, strict=True)
        return {
            tuple(tag): {song for song, cell in zip(songs, truth, strict=True) if cell == 1} for tag, truth in columns
        }

    def table(self):
        return list(csv.DictReader(TABLE.read_text("utf-8").splitlines()))

    def save_table(self, rows):
        with TABLE.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, ["path", "category", "tag", "probability", "file_state"])
            writer.writeheader()
            writer.writerows(rows)

    def suggested(self, category="genre"):
        """Return the songs and tags of the table, as long as no file has been moved since it was made."""
        songs = {str(path.absolute()): song for song, path in self.paths.items()}
        return {(songs[row["path"]], row["tag"]) for row in self.table() if row["category"] == category and row["tag"]}

    def found(self, words):
        rows = csv.DictReader(self.run("find", words, "--top", 99).out.splitlines())
        return [int(row["title"].split()[1]) for row in rows]
