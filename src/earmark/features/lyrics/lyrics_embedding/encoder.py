"""Sentence embeddings from all-MiniLM-L6-v2 (Reimers and Gurevych 2019), run by ONNX Runtime."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from earmark._util.types import Floats
from earmark.features.lyrics.lyrics_embedding.assets import NETWORK, TOKENIZER

DIMENSIONS = 384
MAX_TOKENS = 256  # as in its training
BATCH_TOKENS = 1024


def embed(texts: Sequence[str], folder: Path) -> Floats:
    """Return (texts, `DIMENSIONS`) of length 1: the mean of each text's first tokens, by the encoder in `folder`."""
    tokenizer, session = _load(folder)
    tokens = [tokenizer.encode(text.encode(errors="replace").decode()).ids for text in texts]
    lengths, vectors = np.array(list(map(len, tokens))), np.empty((len(texts), DIMENSIONS), dtype=np.float32)
    # Texts of one length go together, so that none is padded.
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        for batch in np.array_split(rows, -(-len(rows) * length // BATCH_TOKENS)):
            ids = np.array([tokens[row] for row in batch], dtype=np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[batch] = session.run(None, inputs)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@cache
def _load(folder: Path) -> tuple[Any, Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / NETWORK, options, providers=["CPUExecutionProvider"])
    return _tokenizer(folder / TOKENIZER), session


def _tokenizer(file: Path) -> Any:
    """Serve tokenizers 1, and 0.x, which transformers requires. They share the file's format, but not its setters."""
    from tokenizers import Tokenizer

    description = json.loads(file.read_bytes())  # which pads and cuts at 128
    description["padding"] = None
    description["truncation"]["max_length"] = MAX_TOKENS
    tokenizer = Tokenizer.from_str(json.dumps(description))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
