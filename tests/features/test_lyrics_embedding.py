"""The sentence encoder, against its network run on tokens that are looked up in the vocabulary."""

import json

import numpy as np
import onnxruntime

from earmark.features.lyrics.lyrics_embedding.assets import NETWORK, TOKENIZER
from earmark.features.lyrics.lyrics_embedding.encoder import embed

WORDS = ["sunshine", "sorrow", "loving", "rain", "fire", "dancing", "road", "night", "baby", "home", "river", "stone"]


def test_a_text_is_not_padded_and_is_cut_at_256_tokens(encoder):
    """The tokenizer's file would pad to 128 and cut there. Each word is one token, and two more enclose the text."""
    vocabulary = json.loads((encoder / TOKENIZER).read_bytes())["model"]["vocab"]
    session = onnxruntime.InferenceSession(encoder / NETWORK, providers=["CPUExecutionProvider"])
    random = np.random.default_rng(0)
    texts = [random.choice(WORDS, count).tolist() for count in (2, 60, 126, 127, 200, 254, 255, 600)]
    for words, found in zip(texts, embed([" ".join(words) for words in texts], encoder), strict=True):
        ids = np.array([[vocabulary[token] for token in ("[CLS]", *words[:254], "[SEP]")]])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        np.testing.assert_allclose(found, mean / np.linalg.norm(mean), atol=1e-5, err_msg=f"{len(words)} words")
