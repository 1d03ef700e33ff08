"""The collector's commands, in CPU seconds of a whole process with its workers. It takes about ten minutes.

Cold `learn` is timed on real clips and on four-minute files, beside Essentia's MusicExtractor on a 30 s clip. The
libraries of 500 and 20,000 songs are generated: their files hold tags and a moment of noise, and their features,
which are blends of real clips', are put straight into the cache. The album that is added is real.
"""

from timing import SHARED, compare  # isort: skip

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import mediafile
from corpora import full_length, generated_library
from peers import essentia_seconds

from earmark.audio.decode import decode
from earmark.audio.encode import write_audio

ALBUM_SONGS = 12
# In a small process of its own, as a child's peak memory starts at its parent's.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: int  # the peak of the largest process

    def __str__(self) -> str:
        return f"{self.cpu:.2f} CPU s, {self.wall:.2f} s, {self.megabytes} MB"


def earmark(folder: Path, *arguments: object) -> Cost:
    """Run a command in a working folder."""
    folder.mkdir(exist_ok=True)
    start = time.monotonic()
    command = [sys.executable, "-m", "earmark", *map(str, arguments)]
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, *command], cwd=folder)
    cpu, kilobytes = printed.split()
    return Cost(float(cpu), time.monotonic() - start, int(kilobytes) >> 10)


def label(file: Path, number: int) -> None:
    tags = mediafile.MediaFile(file)
    tags.update({"artist": f"Artist {number // 2}", "title": f"Song {number}", "genre": f"Genre {number % 2}"})
    tags.save()


def cold_clips(clips: list[Path], folder: Path, essentia: float) -> Path:
    """Time `learn` with everything included, start-up and training too, and return its working folder."""
    music = folder / "clips" / "music"
    music.mkdir(parents=True)
    for number, clip in enumerate(clips):
        label(shutil.copyfile(clip, music / clip.name), number)
    compare(
        f"cold learn, {len(clips)} clips, a song",
        earmark(music.parent, "learn", music).cpu / len(clips),
        "Essentia",
        essentia,
    )
    return music.parent


def cold_full_length(clips: list[Path], folder: Path, essentia: float, songs: int) -> None:
    """Time what one more song costs, from two libraries of each format. Each song is a cut of one long file."""
    for file in full_length(clips, folder):
        costs = []
        for count in (2, 2 + songs):
            work = folder / f"{file.suffix[1:]}{count}"
            (work / "music").mkdir(parents=True)
            for number in range(count):
                cut = ["ffmpeg", "-v", "error", "-ss", str(number / 2), "-i", file, "-c", "copy"]
                subprocess.run([*cut, work / "music" / f"{number}{file.suffix}"], check=True)
            costs.append(earmark(work, "learn", "music").cpu)
            shutil.rmtree(work)
        compare(
            f"cold learn, four-minute {file.suffix}, one more song", (costs[1] - costs[0]) / songs, "Essentia", essentia
        )


def growing(real: Path, album: list[Path], folder: Path, songs: int) -> None:
    """Time adding an album to a generated library, and searching it."""
    work = folder / f"generated{songs}"
    generated_library(work, songs, like=real)
    print(f"{songs:,} songs, first learn from the cache: {earmark(work, 'learn', 'music')}")
    for number, clip in enumerate(album):
        label(write_audio(work / "music/new" / f"{number}.mp3", decode(clip).channels(44100), 44100), number)
    print(f"{songs:,} songs, learn after adding {len(album)}: {earmark(work, 'learn')}")
    print(f"{songs:,} songs, learn with nothing new: {earmark(work, 'learn')}")
    for query in (["calm piano"], ["--like", "music/new/0.mp3"], ["Genre 3", "--like", "music/new"]):
        print(f"{songs:,} songs, find {' '.join(query)}: {earmark(work, 'find', *query)}")
    print(
        f"{songs:,} songs, tag one that was heard: {earmark(work, 'tag', 'results/model.earmark', 'music/new/0.mp3')}"
    )
    for step in ("write --field genre", "write --field genre --apply", "write --field genre", "undo --apply"):
        print(f"{songs:,} songs, {step}: {earmark(work, *step.split())}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=300)
    parser.add_argument("--full-length", type=int, default=40, help="songs of each format")
    parser.add_argument("--libraries", type=int, nargs="*", default=[500, 20_000])
    parser.add_argument("--folder", type=Path, help="keep the libraries here")
    options = parser.parse_args()
    clips = sorted((SHARED / "data/tags/audio").resolve().iterdir())
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        essentia = essentia_seconds(clips[:5]) / 5
        real = cold_clips(clips[: options.clips], folder, essentia)
        for what, model in (("stock tags", []), ("a model", ["results/model.earmark"])):
            print(f"tag one new file, {what}: {earmark(real, 'tag', *model, clips[-1])}")
        print(f"tag {options.clips} heard files: {earmark(real, 'tag', 'results/model.earmark', real / 'music')}")
        if options.full_length:
            cold_full_length(clips, folder, essentia, options.full_length)
        for songs in options.libraries:
            growing(real, clips[-ALBUM_SONGS:], folder, songs)
