from pathlib import Path

import numpy as np
import pytest

from earmark.audio.decode import decode
from earmark.audio.encode import write_audio
from earmark.audio.excerpt import Excerpt
from earmark.features.audio import recording
from earmark.pipeline.duplicates import near_copies

CLIPS = sorted((Path(__file__).parents[2] / "examples/games/audio").iterdir())


def copies_among(excerpts):
    return near_copies(np.array([recording.extract(excerpt, None) for excerpt in excerpts])).tolist()


def test_a_recording_is_found_in_another_format_gain_or_lead_in(tmp_path):
    originals = [decode(clip) for clip in CLIPS[::50]]
    first, second, third = (excerpt.channels(44100) for excerpt in originals)
    copies = [
        decode(write_audio(tmp_path / "quiet.mp3", 0.3 * first, 44100, options={"b": "96000"})),
        decode(write_audio(tmp_path / "mono.flac", second.mean(axis=0), 44100)),
        Excerpt(third[:, 44100:], 44100),
    ]
    assert copies_among(originals + copies) == [[0, 3], [1, 4], [2, 5]]


def test_steady_noises_with_the_same_fades_are_not_copies():
    fade = np.minimum(1, np.minimum(np.arange(220500), np.arange(220500)[::-1]) / 11025)
    noises = np.random.default_rng(0).normal(0, 0.1, (10, 220500)) * fade
    assert copies_among(Excerpt(noise, 22050) for noise in noises) == []
    assert near_copies(np.full((3, len(recording.COLUMNS)), np.nan)).tolist() == []


@pytest.mark.slow
def test_different_real_tracks_are_not_copies():
    assert copies_among(map(decode, CLIPS)) == []
