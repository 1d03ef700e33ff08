"""Fixtures for the tests of the online sources."""

import io
import socket

import pytest
from PIL import Image, UnidentifiedImageError
from playback import KEY, Playback, Recordings

from earmark.errors import Missing
from earmark.online.lookup import look_up
from earmark.settings.services import Services


@pytest.fixture
def server(monkeypatch):
    """The loopback server, in a process that can reach no other host."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        if host != "127.0.0.1":
            pytest.fail(f"a test tried to reach {host}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "*")
    for variable in ("LASTFM_API_KEY", "DISCOGS_TOKEN"):
        monkeypatch.setenv(variable, KEY)
    with Playback() as playback:
        yield playback


@pytest.fixture
def recorded(shared, server):
    return Recordings(shared, server)


def corner_colour(content):
    try:
        return list(Image.open(io.BytesIO(content)).getpixel((0, 0)))
    except UnidentifiedImageError:
        raise Missing("not a picture") from None


@pytest.fixture
def ask(server, tmp_path):
    """`ask(songs, "lyrics", "cover", **services)` looks those kinds up for all the songs."""

    def ask(songs, *kinds, online=True, version="1", **settings):
        return look_up(
            songs,
            {kind: {song.id for song in songs} for kind in kinds},
            Services(**server.settings(**settings)),
            tmp_path / "lookups",
            describe_cover=corner_colour,
            descriptor_version=version,
            online=online,
        )

    return ask
