"""From samples to a file, through PyAV."""

from collections.abc import Mapping
from pathlib import Path
from typing import cast

import av
import numpy as np
from numpy.typing import ArrayLike

from earmark._util.files import atomic

# The container and the codec that each suffix stands for.
FORMATS = {
    ".aiff": ("aiff", "pcm_s16be"),
    ".flac": ("flac", "flac"),
    ".m4a": ("ipod", "aac"),
    ".mp3": ("mp3", "libmp3lame"),
    ".ogg": ("ogg", "libopus"),
    ".opus": ("opus", "libopus"),
    ".wav": ("wav", "pcm_s16le"),
}


def write_audio(
    path: Path,
    samples: ArrayLike,
    rate: int,
    *,
    codec: str | None = None,
    options: Mapping[str, str] | None = None,
    metadata: Mapping[str, str] | None = None,
) -> Path:
    """Encode (time,) or (channels, time) floats, atomically, in the format that the suffix names.

    `codec` and `options` are FFmpeg's names for another encoder and for its settings.
    """
    channels = np.atleast_2d(np.asarray(samples, dtype=np.float32))
    layout = {4: "quad"}.get(len(channels), f"{len(channels)}c")
    muxer, usual_codec = FORMATS[path.suffix.lower()]
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(channels.T).reshape(1, -1), format="flt", layout=layout)
    frame.rate, frame.pts = rate, 0
    with atomic(path) as partial, av.open(f"file:{partial}", "w", format=muxer) as container:
        container.metadata.update(metadata or {})
        added = container.add_stream(codec or usual_codec, rate=rate, layout=layout, options=dict(options or {}))
        stream = cast(av.AudioStream, added)
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
