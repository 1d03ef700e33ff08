import io
import shutil
import socket
from dataclasses import replace

import numpy as np
import pytest
from evaluation.experiments import AWKWARD, awkward_experiment, tagging_of, write_results
from PIL import Image

from earmark.audio.encode import write_audio
from earmark.corpus.songs import Song

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
FILE_NAMES = ["a #1?.wav", "50% %41+&;.wav", "日本語 \"'<b>.wav", "caf\udce9.wav", "back\\slash\n.wav"]
AUDIO = "document.querySelector('audio')"
HAS_PLAYED = f"!!{AUDIO}.error || {AUDIO}.currentTime > 30.1"
FIRST_PLAYED = f"{AUDIO}.error?.message ?? {AUDIO}.played.start({AUDIO}.played.length - 1)"
TAG_NAMES = "#tag-table > tbody:visible .open"

pytestmark = pytest.mark.slow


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
    experiment = replace(experiment, songs=songs)
    new = [Song("new", str(tone), "A new song"), Song("odd", "", "An odd song")]
    tagging = tagging_of(experiment, new, [(str(tone), *experiment.labels.tags[0], 0.9), ("", "", "", None)])
    write_results(experiment, folder / "results", tagging)
    # The page and the music move together.
    return folder.rename(folder.with_name("moved #1")) / "results/report.html"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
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
    page.locator(".details .song", has_text=f"file {file}").locator(".play").first.click()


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
    assert page.locator(".details .importances th").all_inner_texts() == AWKWARD
    assert page.locator(".details .play:visible").count() == 8 + 1
    page.locator(TAG_NAMES).first.press("Enter")
    assert page.locator(".details:visible").count() == 0


def test_songs_play_from_the_excerpts_start_whatever_their_names(page):
    open_every_tag(page)
    for file in range(len(FILE_NAMES)):
        play(page, file)
        page.wait_for_function(f"() => {HAS_PLAYED}")
        assert page.evaluate(FIRST_PLAYED) == 30, file


def test_a_paused_song_goes_on_where_it_stopped(page):
    page.get_by_role("button", name="Play A new song").first.click()
    page.wait_for_function(f"() => {HAS_PLAYED}")
    page.evaluate("player.audio.currentTime = 35")
    page.get_by_role("button", name="Pause A new song").click()
    assert page.evaluate("player.audio.paused")
    page.get_by_role("button", name="Play A new song").first.click()
    page.wait_for_selector(".sounding")
    assert page.evaluate("player.audio.currentTime") >= 35


def test_back_shows_the_tags_that_the_search_field_asks_for(page):
    page.fill("#search", "50%")
    page.goto("data:text/html,elsewhere")
    page.go_back()
    page.wait_for_timeout(300)  # a browser refills fields after the page has loaded
    assert (page.input_value("#search"), page.locator(TAG_NAMES).count()) in {("", 12), ("50%", 2)}


@pytest.mark.skipif(not FIREFOX, reason="needs firefox-esr or firefox on PATH")
def test_songs_play_in_firefox(report, tmp_path, monkeypatch):
    from marionette_driver import By, Wait
    from marionette_driver.marionette import Marionette

    monkeypatch.setenv("HOME", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    prefs = {"media.cubeb.force_mock_context": True}  # without a sound card, Firefox reports a decoding error
    firefox = Marionette(bin=FIREFOX, port=port, prefs=prefs, headless=True, gecko_log=str(tmp_path / "firefox.log"))
    try:
        firefox.start_session()
        firefox.navigate(report.as_uri())

        def evaluate(expression):
            return firefox.execute_script(f"return {expression}", sandbox=None)

        for button in firefox.find_elements(By.CSS_SELECTOR, ".open"):
            firefox.execute_script("arguments[0].click()", [button])
        for file in range(len(FILE_NAMES) + 1):
            button = firefox.find_element(By.XPATH, f"//td[@class='song'][contains(., 'file {file}')]//button")
            firefox.execute_script("arguments[0].scrollIntoView({block: 'center'})", [button])
            button.click()
            Wait(firefox, timeout=20).until(lambda _: evaluate(HAS_PLAYED))
            if file < len(FILE_NAMES):
                assert evaluate(FIRST_PLAYED) == pytest.approx(30, abs=0.1), file
        assert "cannot play" in firefox.find_element(By.ID, "unplayable").text
    finally:
        firefox.cleanup()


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
    page.get_by_text("The tests of AROC for each pair").click()
    tables = page.locator("#summary, .tests:visible").all()
    assert len(tables) == 3
    assert all(table.bounding_box()["width"] <= 360 - 2 * 16 for table in tables)


def test_the_page_and_its_figure_turn_dark(page):
    def brightness(selector):
        return np.asarray(Image.open(io.BytesIO(page.locator(selector).screenshot())).convert("L")).mean()

    assert min(brightness("header"), brightness("figure img")) > 200
    page.emulate_media(color_scheme="dark")
    page.reload()
    assert max(brightness("header"), brightness("figure img")) < 60
