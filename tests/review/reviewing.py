"""Running `earmark review` as a user does, on a small library of real music."""

import csv
import shutil
import subprocess
import time
from pathlib import Path

import requests
from collection import retag
from PIL import Image
from workflow.running import EARMARK

from earmark.audio.decode import decode
from earmark.audio.encode import write_audio
from earmark.resources import EXAMPLE

BATTLE, CALM = ["genre", "Battle"], ["genre", "Calm"]
MARKUP = '<img src=x onerror=alert(1)> & "Sons"'
MISLABELLED = "RailJet"
FOREIGN = {"alac": (".m4a", "alac"), "wma": (".wma", "wmav2"), "aiff": (".aiff", "pcm_s16be")}


def make_music(folder):
    """Copy 40 of the example's songs. The last 12 have no genre, and one of the others has the wrong one."""
    with (EXAMPLE / "songs.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    battle, calm = ([row for row in rows if row["use"] == use] for use in ("battle", "calm"))
    chosen = [row for pair in zip(battle[:40:2], calm[-20:], strict=True) for row in pair]
    folder.mkdir()
    for number, row in enumerate(chosen):
        file = shutil.copyfile(EXAMPLE / row["path"], folder / f"{number:02}.opus")
        genre = None if number >= 28 else "Calm" if row["title"] == MISLABELLED else row["use"].title()
        retag(file, title=MARKUP if number == 1 else row["title"], artist=f"Artist {number // 2}", genre=genre)
    (folder / "foreign").mkdir()
    Image.new("RGB", (300, 200), "red").save(folder / "foreign/cover.png")
    for (name, (suffix, codec)), row in zip(FOREIGN.items(), rows[-3:], strict=True):
        wave = write_audio(folder.parent / "clip.wav", decode(EXAMPLE / row["path"]).channels(22050), 22050)
        target = folder / "foreign" / f"{name}{suffix}"
        subprocess.run(["ffmpeg", "-v", "error", "-i", wave, "-c:a", codec, target], check=True)
        wave.unlink()


class Server:
    """The command, running in a folder."""

    def __init__(self, folder):
        self.folder = Path(folder)
        command = [*EARMARK, "review", "--no-browser"]
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().split()[1]
        self.http = requests.Session()
        self.http.trust_env = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        _, errors = self.process.communicate()
        assert "Traceback" not in errors, errors

    def get(self, path, **options):
        return self.http.get(self.address + path, **options)

    def call(self, name, /, **arguments):
        reply = self.http.post(f"{self.address}api/{name}", json=arguments)
        assert reply.ok, reply.text
        return reply.json()

    def refusal(self, name, /, **arguments):
        reply = self.http.post(f"{self.address}api/{name}", json=arguments)
        assert reply.status_code == 400, reply.text
        return reply.json()["error"]

    def finish(self, name, /, **arguments):
        """Start a job, and return its result."""
        job = self.call(name, **arguments)
        while job["running"]:
            time.sleep(0.02)
            job = self.call("job", number=job["number"])
        assert not job["error"], job["error"]
        return job["result"]

    def songs(self, **query):
        return self.call("songs", query=query)["songs"]

    def song(self, file):
        return next(song for song in self.songs() if song["file"] == file)

    def answer(self, tag, song, yes, how="asked"):
        self.call("answer", answers=[{"tag": tag, "song": song["id"], "yes": yes, "how": how}])

    def tags(self):
        return {tuple(each["tag"]): each for each in self.call("overview")["tags"]}

    def stored(self):
        file = self.folder / "earmark-data/answers.csv"
        return list(csv.DictReader(file.read_text("utf-8-sig").splitlines())) if file.exists() else []
