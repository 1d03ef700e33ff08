"""What a system is, in a few words, for a reader who has not met its name."""

from earmark.evaluation.experiment import SystemResult

MOST_FEATURES = 4
FEATURES = {
    "contrast": "spectral contrast",
    "cover": "cover art",
    "drums": "the separated drums",
    "dynamics": "dynamics",
    "instruments": "instrument probabilities",
    "labrosa_spectral": "timbre statistics",
    "labrosa_stereo": "stereo panning",
    "labrosa_temporal": "rhythm by frequency band",
    "lyrics_embedding": "a sentence embedding of the lyrics",
    "lyrics_emotions": "emotion words in the lyrics",
    "lyrics_topics": "{} topics of the lyrics",
    "lyrics_words": "the lyrics' words",
    "mfcc": "timbre (MFCCs)",
    "mfcc_hmm": "timbre over time ({}-state HMM)",
    "modulation": "modulation spectra",
    "musicnn": "the pretrained musicnn network",
    "musicnn_mtt": "musicnn as trained on MagnaTagATune",
    "psychoacoustic": "psychoacoustic descriptors",
    "rhythm": "rhythm",
    "social_tags": "listeners' tags",
    "social_words": "the words of listeners' tags",
    "tonality": "tonality",
}
LEARNERS = {
    "booster": "Boosting",
    "svm": "A support vector machine",
    "fusion": "The tagger's blend of learners",
    "linear": "A linear classifier",
}


def describe(system: SystemResult) -> str:
    """Return a system's learner and features. They come from what it really had, as any name can be redefined."""
    if system.scores_file:
        return f"Run elsewhere; its scores are from {system.scores_file}"
    learner = LEARNERS.get(system.learner, system.learner.rpartition(".")[2])
    options = f" with its own {', '.join(system.changed)}" if system.changed else ""
    return learner and f"{learner}{options} on {features(system.features)}"


def features(names: tuple[str, ...]) -> str:
    """Return some features as a phrase. The user's own keep their names."""
    words = [_feature(name) for name in names]
    if len(words) > MOST_FEATURES:
        words[MOST_FEATURES - 1 :] = [f"{len(words) - MOST_FEATURES + 1} more features"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _feature(name: str) -> str:
    family = name.rstrip("0123456789")
    phrase, size = FEATURES.get(family, ""), name.removeprefix(family)
    return phrase.format(size) if phrase and bool(size) == ("{}" in phrase) else name
