"""`earmark review`, through its own server and page. It takes about three minutes.

Usage: review.py [--songs N] [--learned FOLDER]. FOLDER is a working folder that keeps the cache of the tags corpus
between runs; without it, the simulation is left out.

The timings are of the clock, on a generated index of 50 tags whose files are links to one real clip. The simulation
starts each tag of the corpus from three songs, and answers 20 suggestions from the corpus's labels. A fifth of the
artists is never asked about, and measures the ranking; each tag is run once for each fifth.
"""

from earmark.search.stock import predict_stock

from timing import ROOT, SHARED  # isort: skip

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import requests
from playwright.sync_api import Browser, sync_playwright
from sklearn.metrics import roc_auc_score

from earmark.audio.fingerprint import fingerprint
from earmark.corpus.songs import Song
from earmark.corpus.tags import UNKNOWN, Labels, Tag, from_values
from earmark.labels.predictions import Predictions
from earmark.labels.standings import Evidence
from earmark.pipeline.learn import learn
from earmark.search.index import Index
from earmark.search.quality import tag_qualities
from earmark.search.similarity import COMPONENTS, fit_space
from earmark.settings.sources import ANSWERS_FILE, TAG_EDITS_FILE, USER_DATA
from earmark.workspace import Workspace
from earmark.workspace.results import INDEX

TAGS, EXAMPLES, ANSWERS, PARTS = 50, 3, 20, 5
# Scrolls by a fast flick's worth in each frame, and returns the milliseconds between frames.
SCROLL = """async () => {
  const [list, gaps] = [document.querySelector(".scroller"), []];
  for (let last = await new Promise(requestAnimationFrame); gaps.length < 240; ) {
    list.scrollTop += 120;
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps;
}"""
# Fires an event, and returns the milliseconds until the frame after some element's text has changed.
REACTION = """async ([selector, key, typed]) => {
  const text = () => document.querySelector(selector)?.textContent;
  const [before, start, search] = [text(), performance.now(), document.getElementById("search")];
  if (key) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  else Object.assign(search, { value: typed }).dispatchEvent(new Event("input"));
  while (!text() || text() === before) await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


@contextmanager
def serving(folder: Path) -> Iterator[tuple[str, Callable[..., Any]]]:
    """Yield the address of `earmark review` in a folder, and a function that calls its API."""
    command = [sys.executable, "-m", "earmark", "review", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server, requests.Session() as http:
        address, http.trust_env = server.stdout.readline().split()[1], False

        def call(name: str, /, **arguments: object) -> Any:
            reply = http.post(f"{address}api/{name}", json=arguments)
            assert reply.ok, reply.text
            return reply.json()

        try:
            yield address, call
        finally:
            server.terminate()


def generate(folder: Path, count: int) -> None:
    """Write an index in which half of the songs have a genre, which depends on their vectors."""
    random = np.random.default_rng(0)
    clip = Path(shutil.copy(ROOT / "examples/games/audio/0ad-taiko-1.opus", folder))
    songs, audio = [], fingerprint(clip)  # The first song gets none, or a search for its like would list no other.
    for row in range(count):
        artist, album = f"Artist {row // 20}", f"Album {row // 10}"
        file = folder / "music" / artist / f"{row}.opus"
        file.parent.mkdir(parents=True, exist_ok=True)
        os.link(clip, file)
        songs.append(
            Song(f"{artist}/{file.name}", str(file), f"Song {row}", artist, album, fingerprint=audio if row else "")
        )
    vectors = random.standard_normal((count, COMPONENTS), dtype=np.float32)
    evidence = vectors @ random.standard_normal((COMPONENTS, TAGS), dtype=np.float32) / COMPONENTS**0.5
    genres = (evidence + random.normal(0, 0.5, evidence.shape)).argmax(axis=1)
    truth = np.eye(TAGS, dtype=np.int8)[genres]
    truth[1::2] = UNKNOWN
    labels = Labels([Tag("genre", f"Genre {number}") for number in range(TAGS)], truth)
    scores = (1 / (1 + np.exp(6 - 3 * evidence))).astype(np.float32)
    predicted = Predictions(labels.tags, scores, scores > 0.5)
    own = [[] if row % 2 else [f"Genre {genre}"] for row, genre in enumerate(genres)]
    logits = random.normal(-4, 1, (count, 100)).astype(np.float32)
    index = Index(
        songs=songs,
        signatures={},
        own_truth=truth,
        stock=predict_stock(logits),
        evidence=Evidence(count, [from_values("genre", own)]),
        labels=labels,
        learned=predicted,
        held_out=predicted,
        qualities=tag_qualities(labels, predicted, np.ones(TAGS, dtype=bool)),
        logits=logits,
        vectors=vectors,
        space=fit_space({}, count),
        settings={},
    )
    (folder / "results" / INDEX).parent.mkdir(parents=True)
    (folder / "results" / INDEX).write_bytes(index.to_bytes(folder / "results"))


def show(what: str, milliseconds: list[float]) -> None:
    median, high = np.percentile(milliseconds, [50, 95])
    print(f"{what}: median {median:.0f} ms, 95% within {high:.0f} ms, at most {max(milliseconds):.0f} ms", flush=True)


def time_app(folder: Path, browser: Browser, state: str) -> None:
    """Time the start, searching, scrolling and answering. Then accept many songs, for the next call to find."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    start = time.monotonic()
    with serving(folder) as (address, call):
        page.goto(address)
        page.wait_for_selector(".song .play")
        print(f"{state}: first screen {time.monotonic() - start:.2f} s after the command")
        show("  a frame while scrolling", page.evaluate(SCROLL))
        searches = (f"song {number} artist" for number in range(71, 91))
        show("  from typing to the list", [page.evaluate(REACTION, [".results", "", text]) for text in searches])
        examples = [song["id"] for song in call("songs", query={}, count=EXAMPLES)["songs"]]
        new = call("start_tag", tag=["my tags", state], songs=examples)
        for kind, (category, name) in {"learned": ("genre", "Genre 0"), "new": new}.items():
            page.goto(f"{address}#tag?category={category}&name={name}")
            page.wait_for_selector(f".question:has-text('{name}')")
            times = [page.evaluate(REACTION, [".stage h2", key, ""]) for key in "yn" * 10]
            show(f"  from an answer to the next song, {kind} tag", times)
        for number in range(10):
            tag = ["genre", f"Genre {number}"]
            call("accept", tag=tag, songs=call("confident", tag=tag, confidence=0.5)["songs"])
        page.close()


def simulate(folder: Path) -> None:
    """Print the means over tags of the songs found, and of the AROC on other artists before and after."""
    corpus = (SHARED / "data/tags").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    tables = [folder / USER_DATA / name for name in (ANSWERS_FILE, TAG_EDITS_FILE)]
    assert not any(map(Path.exists, tables)), f"{folder} has answers of its own"
    with chdir(folder):
        assert not learn(Workspace.to_learn(corpus / "audio")).index.labels.tags
    results, random = [], np.random.default_rng(0)
    with serving(folder) as (_, call):
        ids = {f"audio/{song['file']}": song["id"] for song in call("songs", query={}, count=500)["songs"]}
        songs = pd.read_csv(corpus / "songs.csv", index_col="path").rename(index=ids)
        truth = pd.concat({name: songs[name].str.get_dummies("; ") for name in ("genre", "mood")}, axis=1).astype(bool)
        truth = truth.loc[:, truth.sum() >= 10]
        parts = pd.factorize(songs.fold, sort=True)[0] % PARTS
        for (name, has_tag), part in ((column, part) for column in truth.items() for part in range(PARTS)):
            tested, pool = has_tag[parts == part], has_tag[parts != part]
            if tested.any():
                examples = random.choice(pool.index[pool], EXAMPLES, replace=False).tolist()
                try:
                    results.append((name, *session(call, examples, pool, tested)))
                finally:
                    for table in tables:
                        table.unlink(missing_ok=True)
    columns = ["tag", "found", "found at random", "AROC before", "AROC after"]
    by_tag = pd.DataFrame(results, columns=columns).groupby("tag").mean()
    by_tag["AROC gained"] = by_tag["AROC after"] - by_tag["AROC before"]
    print(f"{len(by_tag)} tags, {len(results)} runs of {ANSWERS} answers")
    print(by_tag.agg(["mean", "sem"]).round(2).to_string())


def session(call: Callable[..., Any], examples: list[str], pool: pd.Series, tested: pd.Series) -> list[float]:
    """Start a tag, and answer for it. `pool` and `tested` say by id whether a song has it."""
    tag = call("start_tag", tag=["my tags", "hidden"], songs=examples)

    def aroc() -> float:
        ranking = call("songs", query={"tag": tag, "suggested": True}, count=500)["songs"]
        places = {song["id"]: place for place, song in enumerate(ranking)}
        return 100 * roc_auc_score(tested, [-places[song] for song in tested.index])

    before, found = aroc(), 0
    for _ in range(ANSWERS):
        song = call("queue", tag=tag, skipped=tested.index.tolist())["songs"][0]["id"]
        call("answer", answers=[{"tag": tag, "song": song, "yes": bool(pool[song]), "how": "asked"}])
        found += int(pool[song])
    return [found, ANSWERS * pool.drop(examples).mean(), before, aroc()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--songs", type=int, default=20_000, help="0 leaves the timings out")
    parser.add_argument("--learned", type=Path)
    options = parser.parse_args()
    if options.songs:
        with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
            generate(Path(scratch), options.songs)
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            time_app(Path(scratch), chromium, "no answers")
            stored = (Path(scratch) / USER_DATA / ANSWERS_FILE).read_bytes().count(b"\n") - 1
            time_app(Path(scratch), chromium, f"{stored} answers")
    if options.learned:
        simulate(options.learned.absolute())
