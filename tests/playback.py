"""A loopback server that stands in for all the services.

`Recordings` plays their real replies, which are not in this repository. Everything from `made_up` on is invented,
in the shapes that the services document.
"""

import io
import json
import re
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from PIL import Image

SERVICES = ("lrclib", "chartlyrics", "musicbrainz", "listenbrainz", "coverartarchive", "lastfm", "discogs")
KEY = "5ecre7c0ffee5ecre7c0ffee5ecre700"
CONTACT = "me@example.org"


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    manner: str = "whole"  # or "hang", "dribble", "dribble headers", "cut off"


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    time: float


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_GET(self):
        parts = urlsplit(self.path)
        request = Request(parts.path, dict(parse_qsl(parts.query)), dict(self.headers), time.time())
        reply = self.server.answer(request)
        headers = {"Content-Length": len(reply.body), **reply.headers}
        status = f"HTTP/1.1 {reply.status} Played\r\n".encode()
        head = status + "".join(f"{name}: {value}\r\n" for name, value in headers.items()).encode() + b"\r\n"
        whole = head + reply.body
        at_once = {"hang": 0, "dribble": len(head), "dribble headers": len(status), "cut off": len(whole) - 1}
        sent = at_once.get(reply.manner, len(whole))
        self.close_connection = reply.manner != "whole"
        with suppress(OSError):
            self.wfile.write(whole[:sent])
            if reply.manner == "hang":
                self.server.closing.wait()
            while reply.manner.startswith("dribble") and sent < len(whole) and not self.server.closing.wait(0.02):
                sent += self.wfile.write(whole[sent : sent + 1])


class Playback(ThreadingHTTPServer):
    """Use as a context manager. Each service lives under `/<its name>`, and `requests` lists what was asked."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.routes = {}
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that hangs up is part of many tests."""

    def settings(self, **changes):
        """The `services` settings, with every address pointing here and no pauses."""
        urls = {f"{name}_url": f"{self.url}/{name}" for name in SERVICES}
        return {**urls, "lexicon_url": f"{self.url}/lexicon.csv", "pace": 0, "contact": CONTACT, **changes}

    def on(self, prefix, *replies):
        """Play these in turn, the last for ever, under a path prefix. A function makes a reply from the request."""
        self.routes[prefix] = list(replies)

    def asked(self, prefix=""):
        return [request for request in self.requests if request.path.startswith(prefix)]

    def answer(self, request):
        self.requests.append(request)
        prefix = max((prefix for prefix in self.routes if request.path.startswith(prefix)), key=len, default=None)
        if prefix is None:
            return Reply(b"<h1>Not Found</h1>", 404)
        replies = self.routes[prefix]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        return reply(request) if callable(reply) else reply


class Recordings:
    """`recordings("lrclib/get_200.json")` is that reply, with `https://host/...` turned into `<server>/host/...`."""

    def __init__(self, shared, server):
        self.folder = shared / "reference" / "replies"
        self.server = server

    def __call__(self, name):
        path = self.folder / name
        index = json.loads((path.parent / "index.json").read_text())
        (entry,) = (entry for entry in index if entry["file"] == path.name)
        headers = {key: self._point_here(value) for key, value in entry["headers"].items()}
        return Reply(self._point_here(path.read_text("utf-8")).encode(), entry["status"] or 200, headers)

    def _point_here(self, text):
        # An XML namespace is a name, not an address.
        return re.sub(r'(?<!xmlns=")https?:(?://|\\/\\/)', f"{self.server.url}/", text)


def made_up(value, status=200, **headers):
    return Reply(json.dumps(value).encode(), status, {name.replace("_", "-"): text for name, text in headers.items()})


HANG = Reply(manner="hang")
HTML = Reply(b"<!DOCTYPE html><h1>Sign in to use this network</h1>", 200, {"Content-Type": "image/jpeg"})
NO_TRACK = made_up({"name": "TrackNotFound"}, 404)


def redirect(location, status=307):
    return Reply(status=status, headers={"Location": location})


def picture(colour=(200, 30, 30)):
    file = io.BytesIO()
    Image.new("RGB", (64, 64), colour).save(file, "PNG")
    return Reply(file.getvalue())


def mbid(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def lrclib_record(artist, title, lyrics="Lanterns drift across the harbour", **changes):
    return {"id": 1, "artistName": artist, "trackName": title, "instrumental": False, "plainLyrics": lyrics, **changes}


def release(album, date="2001", **group):
    group = {"id": mbid(album), "primary-type": "Album", **group}
    return {"title": album, "status": "Official", "date": date, "release-group": group}


def recording(artist, title, *releases):
    return {"id": mbid(title), "title": title, "artist-credit": [{"name": artist}], "releases": list(releases)}


def glasgow_norms(ratings):
    """The publisher's layout, from a dict of word to (valence, arousal, dominance)."""
    rows = [f"{word},{len(word)},{a},1.0,30,{v},1.0,30,{d},1.0,30" for word, (v, a, d) in ratings.items()]
    return Reply("\r\n".join(["Words,Length,AROU,,,VAL,,,DOM,,", ",,M,SD,N,M,SD,N,M,SD,N", *rows, ""]).encode())


@dataclass
class Known:
    """A song that the made-up services know."""

    artist: str
    title: str
    album: str = "Harbour Lights"
    lyrics: str = "Lanterns drift across the harbour"
    tags: dict = field(default_factory=lambda: {"folk": 4, "calm": 1})  # votes
    colour: tuple = (200, 30, 30)


def serve_songs(server, songs):
    """Have LRCLIB, MusicBrainz, ListenBrainz and the Cover Art Archive know these songs, of distinct titles."""
    by_title = {song.title: song for song in songs}
    by_id = {mbid(song.title): song for song in songs} | {mbid(song.album): song for song in songs}

    def lyrics(request):
        song = by_title.get(request.query["track_name"])
        return made_up(lrclib_record(song.artist, song.title, song.lyrics)) if song else NO_TRACK

    def search(request):
        song = by_title.get(re.match(r'recording:"(.*?)" AND', request.query["query"])[1])
        return made_up({"recordings": [recording(song.artist, song.title, release(song.album))] if song else []})

    def tags(request):
        asked = request.query["recording_mbids"]
        votes = [{"tag": tag, "count": count} for tag, count in by_id[asked].tags.items()]
        return made_up({asked: {"tag": {"recording": votes}}})

    server.on("/lrclib/get", lyrics)
    server.on("/lrclib/search", made_up([]))
    server.on("/musicbrainz/recording", search)
    server.on("/listenbrainz/metadata/recording/", tags)
    server.on("/coverartarchive/release-group/", lambda request: redirect(f"/archive/{request.path.split('/')[-2]}"))
    server.on("/archive/", lambda request: picture(by_id[request.path.split("/")[-1]].colour))
