import shutil
from dataclasses import replace

import numpy as np
import pytest
from experiments import AWKWARD, awkward_experiment, write_results

from earmark.audio.encode import write_audio

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
FILE_NAMES = ["a #1?.wav", "50% %41+&;.wav", "日本語 \"'<b>.wav", "caf\udce9.wav", "back\\slash\n.wav"]
TAG_NAMES = "#tag-table > tbody:visible .open"

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    tone = write_audio(folder / "tone.wav", 0.1 * np.sin(np.arange(8000 * 40)), 8000)
    paths = [shutil.copy(tone, folder / name) for name in FILE_NAMES] + [folder / "not + audio.wma"]
    paths[-1].write_bytes(b"no browser plays this" * 100)
    experiment = awkward_experiment()
    songs = [
        replace(song, path=str(paths[row % len(paths)]), artist=f"file {row % len(paths)}")
        for row, song in enumerate(experiment.songs)
    ]
    write_results(replace(experiment, songs=songs), folder)
    return folder / "report.html"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def page(browser, report):
    """The page, opened from disk with no network. It must log no error and ask for nothing but local files."""
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert faults == []


def open_every_tag(page):
    for button in page.locator(TAG_NAMES).all():
        button.click()


def play(page, file):
    page.locator(".song", has_text=f"file {file}").locator(".play").first.click()


def test_the_figure_loads(page):
    assert page.locator("figure img").evaluate("image => image.naturalWidth") > 0


def test_tags_sort_by_number_in_both_directions(page):
    def counts():
        return [int(text) for text in page.locator("#tag-table > tbody > tr > :nth-child(3)").all_inner_texts()]

    before = counts()
    assert min(before) < 10 <= max(before)
    for expected in (sorted(before, reverse=True), sorted(before)):
        page.locator("#tag-table").get_by_role("button", name="Songs").click()
        assert counts() == expected


def test_search_finds_tags_by_their_literal_text(page):
    page.fill("#search", "50% & UP")
    assert page.locator(TAG_NAMES).all_inner_texts() == ["50% & up"] * 2
    assert page.inner_text("#found") == "2 of 12"
    page.fill("#search", "")
    assert page.locator(TAG_NAMES).all_inner_texts() == AWKWARD + AWKWARD[:4]


def test_a_tag_opens_and_closes(page):
    page.locator(TAG_NAMES).first.click()
    assert page.locator(".details svg:visible polyline").count() == 2
    assert page.locator(".details .leans th").all_inner_texts() == AWKWARD
    assert page.locator(".details .play:visible").count() == 8
    page.locator(TAG_NAMES).first.press("Enter")
    assert page.locator(".details:visible").count() == 0


def test_songs_play_from_the_excerpts_start_whatever_their_names(page):
    open_every_tag(page)
    for file in range(len(FILE_NAMES)):
        play(page, file)
        page.wait_for_function("() => audio.error || audio.currentTime > 30.1")
        assert page.evaluate("[audio.error, audio.played.length && audio.played.start(0)]") == [None, 30], file
    page.click(".sounding")
    assert page.evaluate("audio.paused")


def test_a_song_that_cannot_play_says_so(page):
    open_every_tag(page)
    play(page, len(FILE_NAMES))
    message = page.wait_for_selector("#unplayable").inner_text()
    assert "cannot play" in message and "not + audio.wma" in message
    play(page, 0)
    assert page.is_hidden("#unplayable")


def test_nothing_overflows_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    open_every_tag(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
