"""The features that each system of the fusion learner is given, where they have data."""

_DESCRIPTORS = ("mfcc", "rhythm", "tonality", "contrast", "dynamics", "modulation")

MUSICNN = ("musicnn",)
HANDCRAFTED = (*_DESCRIPTORS, "labrosa_spectral")
# The papers' other audio features add nothing beside the network, and would slow the tagging of new files.
BEST = (*MUSICNN, *_DESCRIPTORS, "cover", "social_words", "lyrics_words", "lyrics_embedding", "lyrics_emotions")
