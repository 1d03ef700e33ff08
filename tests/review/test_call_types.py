"""`make lint` holds the page to types/calls.d.ts, and this holds that file to the real server."""

import base64
import inspect
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from collection import command, retag
from review.reviewing import BATTLE, CALM, Server

from earmark.review.calls import CALLS
from earmark.review.calls.lists import Query

ROOT = Path(__file__).parents[2]
TSC = shutil.which(ROOT / ".venv/node_modules/.bin/tsc") or shutil.which("tsc")
# Whether each field of a type must be given.
IS_REQUIRED = """
type IsRequired<T> = T extends NoArguments
  ? NoArguments
  : { [Name in keyof T]-?: {} extends Pick<T, Name> ? false : true };
"""

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not TSC, reason="needs tsc, which `make lint` installs")]


class RecordingServer(Server):
    """Adds (name, arguments, reply) to `exchanges`. A job's last state also counts as a reply of what started it."""

    def __init__(self, folder, exchanges):
        super().__init__(folder)
        self.exchanges, self.starts = exchanges, {}

    def call(self, name, /, **arguments):
        reply = super().call(name, **arguments)
        if name == "job":
            self.exchanges.append((*self.starts[reply["number"]], reply))
        elif isinstance(reply, dict) and "running" in reply:
            self.starts[reply["number"]] = name, arguments
        self.exchanges.append((name, arguments, reply))
        return reply


def make_every_call(server):
    """Bring about each form of reply, with something in its lists."""
    first, second, third = (server.song(f"{number}.opus")["id"] for number in (32, 33, 34))
    server.call("label_errors")
    server.call("queue", tag=CALM, skipped=[first], first=second)
    server.call("confident", tag=CALM, confidence=0)
    server.answer(CALM, {"id": first}, True)
    server.answer(BATTLE, {"id": first}, False)
    server.call("accept", tag=CALM, songs=[second, third])
    server.call("forget", tag=CALM, songs=[third])
    server.call("song", song=first)
    server.call("songs", query={"like": [first]}, offset=1, count=2)
    server.call("playlist", query={"tag": CALM, "suggested": True}, count=2)

    server.call("playlist_songs", name="Gym.m3u", content=base64.b64encode(b"32.opus\ngone.mp3\n").decode())
    tag = server.call("start_tag", tag=["my tags", "Gym"], songs=[first])
    server.call("confident", tag=tag, confidence=0)
    tag = server.call("rename_tag", tag=tag, name="Running")
    server.call("overview")
    server.call("delete_tag", tag=tag)
    server.call("overview")
    server.call("restore_tag", tag=tag)

    retag(server.folder / "music/35.opus", genre="Polka")  # which makes a fault
    preview = server.finish("preview_write", categories=["genre"], field="genre", guesses=True)
    server.finish("carry_out", preview=preview["preview"])
    server.finish("preview_undo")
    job = server.call("learn")
    server.call("overview")
    server.finish("job", number=job["number"])


def copy_a_guess(folder):
    """Do as a tagger that copies a guess over an album, which gives a preview kept values and notes."""
    written, copy = folder / "music/30.opus", folder / "music/31.opus"
    for file in (written, copy):
        retag(file, album="An album")
    (folder / "one.csv").write_text(f"path,category,tag,probability\n{written},genre,Battle,0.9\n")
    command(folder, "write", "one.csv", "--field", "genre", "--apply")
    retag(copy, genre="Battle")


def claims(exchanges):
    """Yield pairs of a type and a value that must have it."""
    yield "Record<keyof Calls, true>", dict.fromkeys(CALLS, True)
    yield "IsRequired<Query>", {name: field.is_required() for name, field in Query.model_fields.items()}
    for name, function in CALLS.items():
        _session, *parameters = inspect.signature(function).parameters.values()
        yield f"IsRequired<Arguments<'{name}'>>", {each.name: each.default is each.empty for each in parameters}
    for name, arguments, reply in exchanges:
        yield f"Arguments<'{name}'>", arguments
        yield f"Reply<'{name}'>", reply


def test_every_call_takes_and_returns_what_its_type_says(folder, tmp_path):
    exchanges = []
    with RecordingServer(tmp_path, exchanges) as server:  # where nothing is learned or written
        server.call("overview")
        server.finish("preview_undo")
    copy_a_guess(folder)
    with RecordingServer(folder, exchanges) as server:
        make_every_call(server)
    assert {name for name, _, _ in exchanges} == set(CALLS), "make_every_call must make every call"

    # In a literal, tsc refuses a field that the type lacks as well as one that is missing.
    lines = dict.fromkeys(f"({json.dumps(value)}) satisfies {kind};" for kind, value in claims(exchanges))
    (tmp_path / "claims.ts").write_text("\n".join([IS_REQUIRED, *lines]))
    options = ["--noEmit", "--strict", "--lib", "es2022"]
    done = subprocess.run([TSC, *options, ROOT / "types/calls.d.ts", "claims.ts"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
