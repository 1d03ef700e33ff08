"""Loading a network, feeding it, and pooling what it gives."""

import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
import torch
import transformers

from earmark._util.types import Floats
from earmark.audio.excerpt import Excerpt
from earmark.errors import Missing, UserError
from earmark.features._words import sung_lines
from earmark.features.covers.cover.picture import read_picture
from earmark.features.network import Options

PROCESSORS = {"audio": "AutoFeatureExtractor", "lyrics": "AutoTokenizer", "cover": "AutoImageProcessor"}
# In a network with a tower for each medium, such as CLAP and CLIP: the tower, and the method that adds its projection.
TOWERS = {"audio": "audio_model", "lyrics": "text_model", "cover": "vision_model"}
PROJECTIONS = {"audio": "get_audio_features", "lyrics": "get_text_features", "cover": "get_image_features"}
WINDOW_SECONDS = 10  # for a network that takes any length
SHORTEST_SECONDS = 0.1
MAX_TOKENS = 512
Parts = dict[str, Floats]


def describe(sources: Sequence[Any], options: Options) -> list[Parts]:
    """Return the named parts of each song's vector."""
    processor, network = _load(options.folder, options.source, options.gpu, options.trust_remote_code)
    pieces = [(song, piece) for song, source in enumerate(sources) for piece in _pieces(source, processor, options)]
    moments: list[list[dict[str, Floats]]] = [[] for _ in sources]
    # Audio is never padded to another song's length, which would change what some networks make of it.
    for _, alike in groupby(pieces, lambda entry: len(entry[1]) if options.source == "audio" else 0):
        run = list(alike)
        for first in range(0, len(run), options.batch):
            songs, batch = zip(*run[first : first + options.batch], strict=True)
            for song, layers in zip(songs, _states(list(batch), processor, network, options), strict=True):
                moments[song].append({name: _moments(states, options) for name, states in layers.items()})
    return [_pooled(song, options) for song in moments]


def joined(parts: Parts) -> Floats:
    """Return the parts as one vector."""
    return np.concatenate(list(parts.values()))


@lru_cache(maxsize=4)
def _load(folder: str, source: str, gpu: bool, trust_remote_code: bool) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if gpu and not torch.cuda.is_available():
        raise UserError("`gpu` is set, but PyTorch finds no CUDA device")
    options: dict[str, Any] = {"trust_remote_code": trust_remote_code, "local_files_only": True}
    with warnings.catch_warnings(action="ignore"):  # about the makers' choices, such as AST's empty mel filters
        processor = getattr(transformers, PROCESSORS[source]).from_pretrained(folder, **options)
    network = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32, **options)
    return processor, network.to("cuda" if gpu else "cpu").eval()


def _pieces(source: Any, processor: Any, options: Options) -> Iterator[Any]:
    """Yield a picture, a text, or windows of equal length that cover an excerpt."""
    if options.source == "cover":
        yield read_picture(source)
    elif options.source == "lyrics":
        yield sung_lines(source)
    else:
        excerpt: Excerpt = source
        if excerpt.seconds < SHORTEST_SECONDS:
            raise Missing(f"the excerpt is shorter than {SHORTEST_SECONDS} s")
        signal = excerpt.mono(processor.sampling_rate)
        length = min(len(signal), round((options.window_seconds or _own_seconds(processor)) * processor.sampling_rate))
        for start in np.linspace(0, len(signal) - length, round(len(signal) / length)).astype(int):
            yield signal[start : start + length]


def _own_seconds(processor: Any) -> float:
    """Whisper and CLAP take a fixed length, and AST a fixed number of frames of 10 ms."""
    fixed = getattr(processor, "chunk_length", None) or getattr(processor, "max_length_s", None)
    return fixed or getattr(processor, "max_length", 100 * WINDOW_SECONDS) / 100


@torch.inference_mode()
def _states(batch: list[Any], processor: Any, network: Any, options: Options) -> Iterator[dict[str, Any]]:
    """Yield each piece's chosen layers as (positions, units), without the positions that are padding."""
    if options.source == "audio":
        inputs = processor(batch, sampling_rate=processor.sampling_rate, return_tensors="pt")
    elif options.source == "lyrics":
        longest = min(processor.model_max_length, MAX_TOKENS)
        inputs = processor(batch, padding=True, truncation=True, max_length=longest, return_tensors="pt")
    else:
        inputs = processor(images=batch, return_tensors="pt")
    if "is_longer" in inputs:
        inputs["is_longer"][:] = False  # CLAP's processor sets one at random
    layers = _layers(inputs.to(network.device), network, options)
    for index, piece in enumerate(batch):
        kept: Any = slice(None)
        if options.source == "lyrics" and options.pooling != "output":
            kept = inputs["attention_mask"][index].bool()
        elif options.source == "audio" and hasattr(processor, "n_samples"):  # Whisper's input is padded with silence
            kept = slice(-(-next(iter(layers.values())).shape[1] * len(piece) // processor.n_samples))
        yield {name: states[index][kept] for name, states in layers.items()}


def _layers(inputs: Any, network: Any, options: Options) -> dict[str, Any]:
    """Return the chosen layers as (pieces, positions, units)."""
    if options.pooling == "output":
        output = getattr(getattr(network, PROJECTIONS[options.source], network)(**inputs), "pooler_output", None)
        if output is None:
            raise UserError("this network has no pooled output: choose another `pooling`")
        return {"output": output.flatten(1)[:, None]}
    encoder = network.get_encoder() if network.config.is_encoder_decoder else network
    outputs = getattr(encoder, TOWERS[options.source], encoder)(**inputs, output_hidden_states=True)
    states = [*outputs.hidden_states[:-1], outputs.last_hidden_state]  # which has passed any final normalisation
    chosen = (
        {"all": range(len(states)), "last": [-1]}[options.layers] if isinstance(options.layers, str) else options.layers
    )
    if not chosen or not all(-len(states) <= layer < len(states) for layer in chosen):
        raise UserError(f"this network has the layers 0 to {len(states) - 1}")
    # A convolutional layer is (pieces, units, height, width).
    flat = [layer.flatten(2).transpose(1, 2) if layer.ndim > 3 else layer for layer in states]
    return {f"layer{layer % len(states)}": flat[layer] for layer in chosen}


def _moments(states: Any, options: Options) -> Floats:
    """Return (2, units): the mean and the variance over one piece's positions."""
    states = states[:1] if options.pooling == "first" else states
    return torch.stack([states.mean(dim=0), states.var(dim=0, correction=0)]).cpu().numpy()


def _pooled(pieces: list[dict[str, Floats]], options: Options) -> Parts:
    parts = {}
    for name in pieces[0]:
        means, variances = np.stack([piece[name] for piece in pieces], axis=1)
        parts[f"{name}_mean" if options.pooling.startswith("mean") else f"{name}_"] = means.mean(axis=0)
        if options.pooling == "mean_std":
            parts[f"{name}_std"] = np.sqrt(variances.mean(axis=0) + means.var(axis=0))
    return parts
