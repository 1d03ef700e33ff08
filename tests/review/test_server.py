"""The real server, asked as its page asks it."""

import base64
import io
import shutil
import socket
from urllib.parse import urlsplit

import av
import pytest
from collection import command, retag
from PIL import Image
from review.reviewing import BATTLE, CALM, FOREIGN, MISLABELLED, Server

from earmark.search.index import read_index
from earmark.tagfiles.embedded import read_embedded

pytestmark = pytest.mark.slow


def test_only_the_printed_address_is_served(server):
    _, host, token, *_ = urlsplit(server.address)
    song, wrong = server.songs()[0], f"http://{host}/{'x' * (len(token) - 2)}/"
    assert host.startswith("127.0.0.1:")
    assert "default-src 'none'" in server.get("").headers["content-security-policy"]
    for path in ("", "main.js", f"audio/{song['id']}"):
        assert server.get(path).ok
        for address in (f"http://{host}/", wrong, server.address[:-2] + "/", f"http://{host}/é/"):
            assert server.http.get(address + path).status_code == 403
        for headers in ({"Host": "music.example"}, {"Origin": "http://music.example"}, {"Origin": "null"}):
            assert server.get(path, headers=headers).status_code == 403
    answers = [{"tag": CALM, "song": song["id"], "yes": True, "how": "asked"}]
    reply = server.http.post(
        f"{server.address}api/answer", json={"answers": answers}, headers={"Origin": "http://a.example"}
    )
    assert (reply.status_code, server.stored()) == (403, [])
    for path in ("audio/00.opus", f"audio/{server.folder}/music/00.opus", "%2e%2e/app.py", "shared/%2e%2e/page.py"):
        assert server.get(path).status_code in (400, 404)
    assert "how" in server.refusal("answer", answers=[answers[0] | {"how": "unheard"}])
    assert "count" in server.refusal("songs", query={}, count=10**6)
    assert server.http.post(f"{server.address}api/songs", data=b"[").status_code == 400


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command(tmp_path, "review", "--no-browser", "--port", taken.getsockname()[1], status=2)
    assert "already in use" in done.stderr


def test_songs_seek_foreign_formats_are_converted_and_covers_are_small(server):
    part = server.get(f"audio/{server.song('00.opus')['id']}", headers={"Range": "bytes=100-199"})
    assert (part.status_code, part.content) == (206, (server.folder / "music/00.opus").read_bytes()[100:200])
    for name, (suffix, _) in FOREIGN.items():
        song = server.song(f"foreign/{name}{suffix}")
        with av.open(io.BytesIO(server.get(f"audio/{song['id']}?converted").content)) as flac:
            with av.open(server.folder / "music" / song["file"]) as original:
                assert flac.duration == pytest.approx(original.duration, rel=0.01)
            assert max(abs(frame.to_ndarray()).max() for frame in flac.decode(audio=0)) > 1000
    cover = Image.open(io.BytesIO(server.get(f"cover/{song['id']}").content))
    assert (cover.format, cover.size, cover.getpixel((9, 9))[0] > 240) == ("JPEG", (96, 96), True)
    (server.folder / "music/foreign/cover.png").write_text("<svg onload='alert(1)'/>")
    (server.folder / "music" / song["file"]).write_text("not music")
    assert [server.get(path).status_code for path in (f"cover/{song['id']}", f"audio/{song['id']}?converted")] == [
        404
    ] * 2


def test_answers_survive_a_kill_a_second_server_a_move_a_lost_cache_and_another_excerpt(folder):
    with Server(folder) as first, Server(folder) as second:
        tag = first.call("start_tag", tag=["my tags", "Gym"], songs=[first.song("30.opus")["id"]])
        for server, file in ((second, "31.opus"), (first, "32.opus"), (second, "33.opus")):
            server.answer(tag, server.song(file), file != "33.opus")
        first.call("accept", tag=tag, songs=[first.song(file)["id"] for file in ("33.opus", "34.opus")])
        for server in (first, second):
            server.process.kill()
    moved = (folder / "music").rename(folder / "moved")
    for number in range(29):
        (moved / f"{number:02}.opus").unlink()  # which only saves time
    for file in moved.glob("3*.opus"):
        file.rename(moved / f"new {file.name}")
    shutil.rmtree(folder / ".earmark-cache")
    said = command(folder, "learn", "moved", "--config", "excerpt=2,8").stdout
    index = read_index(folder / "results")
    truth = {song.id: cell for song, cell in zip(index.songs, index.labels.truth[:, -1], strict=True) if cell >= 0}
    assert truth == {"new 30.opus": 1, "new 31.opus": 1, "new 32.opus": 1, "new 33.opus": 0}
    assert "too few songs besides your answers to tell how often it is right" in said
    with Server(folder) as server:
        gym = server.tags()[tuple(tag)]
        assert [gym[key] for key in ("kind", "yes", "no", "accepted")] == ["learned", 3, 1, 1]
        assert server.call("confident", tag=tag, confidence=0)["precision"] is None


def test_run_takes_in_new_answers(server):
    def read_corpus():
        target = "results/intermediate/tags.csv"
        command(server.folder, "run", "--cores", "1", target)
        return (server.folder / target).read_text()

    server.answer(CALM, server.song("30.opus"), True)
    assert "Gym" not in read_corpus()
    server.call("start_tag", tag=["my tags", "Gym"], songs=[song["id"] for song in server.songs()[:3]])
    assert "Gym" in read_corpus()


def test_an_answer_moves_the_ranking_but_not_the_figure_and_a_missing_file_is_passed_over(server):
    before = server.call("queue", tag=CALM)["songs"]
    figure = server.call("confident", tag=CALM, confidence=0.5)["precision"]
    assert all(song["file"] >= "28" for song in before)
    server.answer(CALM, before[0], False)
    after = server.call("queue", tag=CALM)["songs"]
    was = {song["id"]: song["probability"] for song in before}
    assert after[0]["probability"] < was[after[0]["id"]] - 0.005
    assert server.call("confident", tag=CALM, confidence=0.5)["precision"] == figure
    assert 0 < figure[0] <= figure[1] <= 28
    server.call("forget", tag=CALM, songs=[before[0]["id"]])
    assert server.call("queue", tag=CALM)["songs"] == before
    (server.folder / "music" / before[0]["file"]).unlink()
    queue = server.call("queue", tag=CALM)
    assert (queue["songs"][0], queue["missing"]) == (before[1], 1)


def test_a_wrong_label_is_doubted_until_it_is_settled(server):
    [doubt] = [doubt for doubt in server.call("label_errors")["errors"] if doubt["song"]["title"] == MISLABELLED]
    assert (doubt["labelled"], doubt["sounds"]) == (CALM, BATTLE)
    server.answer(CALM, doubt["song"], False)
    assert MISLABELLED not in [doubt["song"]["title"] for doubt in server.call("label_errors")["errors"]]


def test_a_yes_for_one_class_rules_the_others_out(folder):
    command(folder, "learn", "--config", "classes=genre")
    with Server(folder) as server:
        song = server.song("30.opus")
        server.answer(CALM, song, True)
        assert song["id"] not in [each["id"] for each in server.songs(tag=BATTLE, suggested=True)]
        server.answer(BATTLE, song, True)
        assert [each["tag"] for each in server.song("30.opus")["tags"] if each["status"] == "yours"] == [BATTLE]


def test_a_playlist_from_another_machine_starts_a_tag(server):
    content = base64.b64encode("\ufeff#EXTM3U\r\nD:\\Music\\30.opus\r\nD:\\gone.mp3\r\n".encode()).decode()
    playlist = server.call("playlist_songs", name="Gym.M3U", content=content)
    assert (playlist["name"], [song["file"] for song in playlist["songs"]]) == ("Gym", ["30.opus"])
    assert playlist["missing"] == ["D:\\gone.mp3"]
    assert "not an m3u" in server.refusal("playlist_songs", name="Gym.xml", content=content)
    assert "already a tag" in server.refusal("start_tag", tag=["Genre", "calm"], songs=[playlist["songs"][0]["id"]])


def test_a_write_marks_only_unheard_tags_as_guesses_and_spares_a_file_that_has_changed(server):
    heard, unheard, edited, rejected = (server.song(f"{number}.opus") for number in (30, 31, 32, 33))
    server.answer(CALM, heard, True)
    server.answer(CALM, rejected, False)
    server.call("accept", tag=CALM, songs=[song["id"] for song in (heard, unheard, edited, rejected)])
    music = server.folder / "music"
    retag(music / "32.opus", genre="Polka")
    first, preview = (server.finish("preview_write", categories=["genre"], field="genre") for _ in range(2))
    assert [reason for _, reason in preview["faults"]] == [
        "skipped, as its genre has been edited since the prediction; learn again"
    ]
    assert "out of date" in server.refusal("carry_out", preview=first["preview"])
    assert server.finish("carry_out", preview=preview["preview"]) == {"changed": 2, "faults": []}
    written = [read_embedded(music / f"{number}.opus") for number in (30, 31, 32, 33)]
    assert [(tags.fields.get("genre"), tags.guesses.get("genre")) for tags in written] == [
        (["Calm"], None),
        (None, ["Calm"]),
        (["Polka"], None),
        (None, None),
    ]
    server.answer(CALM, unheard, False, "picked")
    server.finish("carry_out", preview=server.finish("preview_write", categories=["genre"], field="genre")["preview"])
    assert not read_embedded(music / "31.opus").guesses


def test_stock_predictions_leave_out_what_was_rejected_or_deleted(folder):
    for number in range(28):
        (folder / f"music/{number:02}.opus").unlink()
    command(folder, "learn")
    with Server(folder) as server:
        first, second, *_ = sorted(server.tags().values(), key=lambda each: -each["guessed"])
        song = server.call("queue", tag=first["tag"])["songs"][0]
        rejected, deleted = f"{song['file']},{','.join(first['tag'])},", f",{','.join(second['tag'])},"
        table = folder / "results/predictions.csv"
        assert rejected in table.read_text() and deleted in table.read_text()
        server.answer(first["tag"], song, False)
        server.call("delete_tag", tag=second["tag"])
        server.finish("learn")
    assert rejected not in table.read_text() and deleted not in table.read_text()
