import hashlib
import os
import zipfile

import pytest

from earmark.errors import Missing
from earmark.features.audio.musicnn import assets as musicnn_weights
from earmark.features.audio.musicnn.assets import ARCHIVES, MSD, MTT, WHEEL, fetch, read

FILES = {name: name.encode() * 10 for name in musicnn_weights.SHA256}


def write_wheel(folder, files=FILES):
    with zipfile.ZipFile(folder / WHEEL, "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("musicnn-0.1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: musicnn\nVersion: 0.1.0\n")
        wheel.writestr("musicnn-0.1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        for name, content in files.items():
            wheel.writestr(f"musicnn/{name}", content)
    return folder / WHEEL


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    """An empty folder that is pip's only source, with an empty cache and the checksums of `FILES`."""
    folder = tmp_path / "index"
    folder.mkdir()
    monkeypatch.setattr(musicnn_weights, "SHA256", {name: hashlib.sha256(FILES[name]).hexdigest() for name in FILES})
    monkeypatch.setattr(musicnn_weights.platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    for name, value in {"CONFIG_FILE": os.devnull, "NO_INDEX": "1", "FIND_LINKS": folder.as_uri()}.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    return folder


def test_a_named_folder_may_hold_the_wheel_or_its_contents(index, tmp_path):
    wheel = write_wheel(index)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "unpacked")
    for folder in (index, wheel, tmp_path / "unpacked", tmp_path / "unpacked" / "musicnn"):
        assert {name: read(fetch(folder), name) for name in FILES} == FILES
    assert not (tmp_path / "cache").exists()


def test_a_wrong_folder_is_named_with_the_cause(index):
    with pytest.raises(Missing, match=r"no musicnn weights in .*index"):
        fetch(index)
    wheel = write_wheel(index, dict.fromkeys(FILES, b"other"))
    with pytest.raises(Missing, match="wrong SHA-256"):
        fetch(index)
    wheel.write_bytes(wheel.read_bytes()[:100])
    with pytest.raises(Missing, match="lack a readable"):
        fetch(index)


@pytest.mark.slow
def test_the_download_fails_cleanly_then_happens_once_and_mends_damage(index, tmp_path):
    with pytest.raises(Missing, match=r"^pip could not download[^\n]*musicnn_weights[^\n]*$"):
        fetch(None)
    write_wheel(index, dict.fromkeys(FILES, b"other"))
    with pytest.raises(Missing, match="wrong SHA-256"):
        fetch(None)
    assert not list((tmp_path / "cache").iterdir())

    wheel = write_wheel(index)
    cached = fetch(None)
    content = cached.read_bytes()
    cached.write_bytes(content[:50])
    assert fetch(None).read_bytes() == content
    cached.with_name(ARCHIVES[MTT]).unlink()
    second = fetch(None, MTT)
    assert cached.read_bytes() == content
    wheel.unlink()
    assert (fetch(None), fetch(None, MTT)) == (cached, second)


def test_weights_without_the_second_checkpoint_still_give_the_first(index):
    write_wheel(index, {name: content for name, content in FILES.items() if name.startswith(MSD)})
    assert fetch(index) == index / WHEEL
    with pytest.raises(Missing, match=f"lack a readable {MTT}"):
        fetch(index, MTT)
