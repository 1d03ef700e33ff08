import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from earmark.cache import Cache, pruning
from earmark.errors import Missing
from earmark.pipeline.values import decode, encode

entries = st.dictionaries(st.text("0123456789abcdef", min_size=1), st.binary(), min_size=1, max_size=6)


def packs(folder, prefix, **options):
    return Cache(folder.parent, **options).part(folder.name, prefix)


def store(folder, prefix, content):
    with packs(folder, prefix) as cache:
        for key, value in content.items():
            cache.put(key, value)


@given(content=entries, shards=st.integers(1, 4))
def test_entries_are_found_whatever_shard_wrote_them(content, shards):
    with tempfile.TemporaryDirectory() as folder:
        for shard in range(shards):
            store(Path(folder), f"shard{shard}", dict(list(content.items())[shard::shards]))
        assert packs(Path(folder), "shard1").get([*content, "absent"]) == content


@given(content=entries, where=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7), cut=st.booleans())
def test_a_damaged_pack_gives_nothing_and_can_be_written_again(content, where, bit, cut):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store(folder, "a", content)
        (pack,) = folder.iterdir()
        damaged = bytearray(pack.read_bytes())
        damaged[int(where * len(damaged))] ^= 1 << bit
        pack.write_bytes(damaged[: int(where * len(damaged))] if cut else damaged)
        assert packs(folder, "a").get(content) == {}
        store(folder, "a", content)
        assert packs(folder, "a").get(content) == content


@given(arrays(np.float32, array_shapes(min_side=0)), st.dictionaries(st.text(), st.floats(0, 1)), st.text())
def test_values_come_back_as_they_were(array, bag, reason):
    np.testing.assert_array_equal(decode(encode(array)), array, strict=True)
    assert decode(encode(bag)) == bag
    assert str(decode(encode(Missing(reason)))) == reason


def test_pruning_keeps_what_an_existing_output_refers_to_and_all_lookups(tmp_path):
    store(tmp_path / "audio", "audio0", {"kept": b"1", "orphan": b"2" * 999, "unclaimed": b"3"})
    lyrics = tmp_path / "lookups" / "song.txt"
    lyrics.parent.mkdir()
    lyrics.write_text("la la")
    for owner, key in ((lyrics, "kept"), (tmp_path / "deleted", "orphan")):
        cache = Cache(tmp_path)
        cache.part("audio", "audio0").get([key])
        pruning.add_reference(cache, owner)
    before = pruning.sizes(tmp_path)
    pruning.prune(tmp_path)
    assert packs(tmp_path / "audio", "audio0").get(["kept", "orphan", "unclaimed"]) == {"kept": b"1"}
    assert pruning.sizes(tmp_path)["audio"] < before["audio"]
    assert lyrics.read_text() == "la la"


def test_a_recomputed_value_replaces_the_stored_one_in_whatever_pack(tmp_path):
    store(tmp_path, "a", {"changes": b"old", "stays": b"same"})
    with packs(tmp_path, "b", recompute=True) as forced:
        assert forced.get(["changes"]) == {}
        forced.put("changes", b"new")
    assert packs(tmp_path, "a").get(["changes", "stays"]) == {"changes": b"new", "stays": b"same"}
