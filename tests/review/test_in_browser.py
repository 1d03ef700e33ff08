"""The main flows in Chromium, against the real server and real audio."""

import re
import shutil
import time

import pytest
from collection import command, retag
from playwright.sync_api import expect, sync_playwright
from review.reviewing import BATTLE, FOREIGN, MARKUP, MISLABELLED, Server

from earmark.tagfiles.embedded import read_embedded

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")]
expect.set_options(timeout=15_000)

QUEUE = "#tag?category=genre&name=Calm"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error, break no policy, and ask no other server for anything."""
    context, faults = browser.new_context(), []

    def visit(server, place=""):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(server.address) or faults.append(request.url))
        page.goto(server.address + place)
        return page

    yield visit
    context.close()
    assert not faults


def press(page, name, **options):
    page.get_by_role("button", name=name, **options).first.click()


def sounds(page, title, past=0):
    """Wait until the player has got past some second of a song."""
    expect(page.locator(".player-title")).to_have_text(title)
    deadline = time.monotonic() + 10
    while page.locator("audio").evaluate("audio => audio.currentTime") <= past:
        assert time.monotonic() < deadline, f"{title} does not play"
        time.sleep(0.05)


def asked(page):
    return page.locator(".stage h2")


def key(page, name):
    """Press a key of the queue, and return the title of the song that it brings."""
    before = asked(page).inner_text()
    page.keyboard.press(name)
    expect(asked(page)).not_to_have_text(before)
    return asked(page).inner_text()


def test_browse_search_play_and_save(server, visit):
    page = visit(server)
    rows = page.locator(".song")
    expect(rows.nth(1).locator(".title")).to_have_text(MARKUP)
    expect(rows.first.locator(".chip.yours")).to_contain_text("Battle (genre, your tag)")
    rows.first.locator(".play").focus()
    page.keyboard.press("End")
    expect(page.locator(":focus")).to_have_accessible_name("Play wma")
    assert rows.count() < 35
    expect(rows.last.locator(".chip.guessed").first).to_contain_text("a guess")
    expect(rows.last.locator("img")).to_have_js_property("naturalWidth", 96)

    page.keyboard.press("/")
    page.keyboard.type("FOREIGN")
    expect(rows).to_have_count(3)
    for name in FOREIGN:
        press(page, f"Play {name}")
        sounds(page, name)
        page.get_by_label("Position").fill("15")
        sounds(page, name, past=15)

    press(page, "More like alac")
    expect(page.get_by_role("heading", level=1)).to_have_text("More like alac")
    best = rows.first.locator(".title").inner_text()
    press(page, "Save playlist")
    page.get_by_role("spinbutton").fill("5")
    with page.expect_download() as download:
        press(page, "Save", exact=True)
    lines = download.value.path().read_text().splitlines()
    assert (download.value.suggested_filename, len(lines)) == ("More like alac.m3u8", 11)
    assert lines[1].endswith(best) and lines[2].startswith(str(server.folder / "music"))


def test_the_queue_from_the_keyboard_alone_in_two_tabs(server, visit):
    page = visit(server)
    page.get_by_role("list", name="genre").get_by_role("link", name="Calm").press("Enter")
    first = asked(page).inner_text()
    sounds(page, first)
    second = key(page, "y")
    sounds(page, second)
    expect(page.locator("#announcer")).to_contain_text(second)
    third = key(page, "n")
    key(page, "s")
    assert [(row["title"], row["answer"]) for row in server.stored()] == [(first, "yes"), (second, "no")]
    assert [key(page, "b"), key(page, "b")] == [third, second]
    assert len(server.stored()) == 1
    page.keyboard.press(" ")
    expect(page.locator(".player-toggle")).to_have_accessible_name("Play")

    other = visit(server, QUEUE)
    expect(asked(other)).to_have_text(second)
    key(other, "y")
    key(page, "n")
    assert [(row["title"], row["answer"]) for row in server.stored()] == [(first, "yes"), (second, "no")]


def test_a_broken_file_does_not_stop_the_queue_and_a_dead_server_is_named(server, visit):
    gone, broken, good, *_ = server.call("queue", tag=["genre", "Calm"])["songs"]
    (server.folder / "music" / gone["file"]).unlink()
    (server.folder / "music" / broken["file"]).write_text("not music")
    page = visit(server, QUEUE)
    expect(asked(page)).to_have_text(good["title"])
    expect(page.locator("#toast")).to_contain_text("cannot be played")
    server.process.kill()
    page.keyboard.press("y")
    expect(page.locator("#toast")).to_contain_text("earmark does not answer")
    expect(asked(page)).to_have_text(good["title"])


def test_accept_all_write_and_undo(server, visit):
    files = {file: file.read_bytes() for file in server.folder.glob("music/*.opus")}
    count = len(server.call("confident", tag=BATTLE, confidence=0.3)["songs"])
    page = visit(server, "#tag?category=genre&name=Battle")
    press(page, "Accept all")
    page.get_by_role("dialog").get_by_role("slider").fill("30")
    expect(page.locator(".figures")).to_contain_text(re.compile(rf"^{count} songs.*\d in 10 right"))
    press(page, "at random")
    page.keyboard.press("n")
    expect(page.locator(".figures")).to_contain_text("0 of 1 right")
    press(page, f"Accept {count - 1} songs")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert [row["how"] for row in server.stored()] == ["random"] + ["unheard"] * (count - 1)

    page.get_by_role("link", name="Write").click()
    page.get_by_role("combobox").select_option("genre")
    press(page, "Preview")
    expect(page.locator(".changes li").first).to_contain_text("adds Battle guess")
    shown = {name for name in page.locator(".changes .title").all_inner_texts() if name.endswith(".opus")}
    assert all(file.read_bytes() == content for file, content in files.items())
    press(page, re.compile(r"Write \d"))
    expect(page.get_by_text(re.compile(r"Wrote \d"))).to_be_visible()
    assert {file.name for file in files if read_embedded(file).guesses == {"genre": ["Battle"]}} == shown
    press(page, "Undo this write")
    press(page, re.compile(r"Restore \d"))
    expect(page.get_by_text(re.compile(r"Restored \d"))).to_be_visible()
    assert all(file.read_bytes() == content for file, content in files.items())


def test_a_key_does_nothing_while_the_songs_to_accept_are_counted(server, visit):
    page, held = visit(server, QUEUE), []
    page.route("**/api/confident", lambda route: held.append(route))
    with page.expect_request("**/api/confident"):
        press(page, "Accept all")
    page.keyboard.press("y")
    page.unroute("**/api/confident")
    page.get_by_role("dialog").get_by_role("slider").fill("30")
    expect(page.locator(".figures")).to_contain_text("would get Calm")
    assert (page.get_by_role("alert").all_inner_texts(), server.stored()) == ([], [])


def test_a_guess_that_a_tagger_has_copied_is_not_shown_as_added(folder, visit):
    written, copy = folder / "music/30.opus", folder / "music/31.opus"
    for file in (written, copy):
        retag(file, album="An album")
    (folder / "one.csv").write_text(f"path,category,tag,probability\n{written},genre,Battle,0.9\n")
    command(folder, "write", "one.csv", "--field", "genre", "--apply")
    retag(copy, genre="Battle")
    with Server(folder) as server:
        page = visit(server, "#write")
        page.get_by_role("combobox").select_option("genre")
        press(page, "Preview")
        row = page.locator(".changes li", has_text=copy.name)
        expect(row).to_contain_text(re.compile("keeps Battle unconfirmed.*changes only earmark's mark"))


def test_start_rename_merge_delete_and_restore_tags(server, visit):
    page = visit(server, "#tags")
    title = page.get_by_role("heading", level=1)
    (playlist := server.folder / "<b>Gym.m3u").write_text("music/30.opus\nmusic/32.opus\n")
    press(page, "Start a tag")
    page.get_by_label("A playlist").set_input_files(playlist)
    page.get_by_label("Category").fill("genre")
    page.get_by_label("Songs that have it").fill("34.opus")
    page.locator(".found button").click()
    press(page, "Start", exact=True)
    expect(title).to_have_text("<b>Gym")
    expect(page.locator(".head")).to_contain_text("3 songs")

    press(page, "Edit")
    page.get_by_label("Name").fill("a;b")
    press(page, "Rename")
    expect(page.get_by_role("alert")).to_contain_text("semicolon")
    page.get_by_label("Name").fill("Running")
    press(page, "Rename")
    expect(title).to_have_text("Running")
    battles = server.tags()[tuple(BATTLE)]["yours"]
    press(page, "Edit")
    page.get_by_label("Merge into").select_option("Battle")
    press(page, "Merge")
    expect(page.locator(".head")).to_contain_text(f"{battles + 3} songs")
    press(page, "Edit")
    press(page, "Delete tag")
    expect(title).to_have_text("Tags")
    assert tuple(BATTLE) not in server.tags()
    press(page, "Restore Battle")
    expect(page.locator(".cards a", has_text="Battle")).to_contain_text(f"{battles + 3} songs")


def test_search_by_sound_and_start_a_tag_from_the_words(server, visit, encoder):
    page = visit(server)
    page.get_by_role("radio", name="Sound").check()
    page.get_by_role("searchbox").fill("loud drums")
    press(page, "Start a tag from this")
    best = page.locator(".song .title").first.inner_text()
    press(page, "Start", exact=True)
    expect(asked(page)).to_have_text(best)
    assert best == server.songs(words="loud drums")[0]["title"] != server.songs()[1]["title"]


def test_settle_a_label_at_phone_width_where_every_screen_fits_and_names_its_controls(server, visit):
    page = visit(server, "#check")
    page.set_viewport_size({"width": 390, "height": 800})
    doubt = page.locator(".label-errors li", has_text=MISLABELLED)
    assert doubt.locator(".title").bounding_box()["width"] > 100
    press(doubt, "Change to Battle")
    expect(doubt).to_contain_text("Now Battle")
    assert [(row["tag"], row["answer"]) for row in server.stored()] == [("Calm", "no"), ("Battle", "yes")]
    for place, heading in {"#library": "Library", "#tags": "Tags", QUEUE: "Calm", "#write": "Write to files"}.items():
        page.goto(server.address + place)
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
        assert page.locator("main").evaluate("main => main.scrollWidth") <= 390
        nameless = r"(?m)^ *- (button|link|slider|textbox|searchbox|combobox|radio|checkbox|img)( \[.*)?(:.*)?$"
        assert not re.findall(nameless, page.locator("body").aria_snapshot())


def test_where_nothing_is_learned_it_says_what_to_run_or_offers_to(folder, tmp_path, visit):
    with Server(tmp_path) as server:
        expect(visit(server).locator("pre")).to_have_text("earmark learn ~/Music")
        assert "Run `earmark learn LIBRARY`" in server.process.stdout.readline() + server.process.stdout.readline()
    shutil.rmtree(folder / "results")
    with Server(folder) as server:
        page = visit(server)
        press(page, "Listen to the library")
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(page.locator(".head")).to_contain_text("43 songs")
