"""Stock tags, which need no labels: a tidy choice from the outputs of musicnn's two checkpoints."""

import numpy as np

from earmark._util.types import Floats
from earmark.corpus.tags import Tag, category_columns
from earmark.labels.predictions import Predictions

# Each checkpoint's tags, in the order of its logits.
MSD = (
    "rock, pop, alternative, indie, electronic, female vocalists, dance, 00s, alternative rock, jazz, beautiful, "
    "metal, chillout, male vocalists, classic rock, soul, indie rock, mellow, electronica, 80s, folk, 90s, chill, "
    "instrumental, punk, oldies, blues, hard rock, ambient, acoustic, experimental, female vocalist, guitar, hip-hop, "
    "70s, party, country, easy listening, sexy, catchy, funk, electro, heavy metal, progressive rock, 60s, rnb, "
    "indie pop, sad, house, happy"
)
MTT = (
    "guitar, classical, slow, techno, strings, drums, electronic, rock, fast, piano, ambient, beat, violin, vocal, "
    "synth, female, indian, opera, male, singing, vocals, no vocals, harpsichord, loud, quiet, flute, woman, "
    "male vocal, no vocal, pop, soft, sitar, solo, man, classic, choir, voice, new age, dance, male voice, "
    "female vocal, beats, harp, cello, no voice, weird, country, metal, female voice, choral"
)
NETWORKS = ("musicnn", "musicnn_mtt")  # the features whose last 50 columns are those logits
OUTPUTS = [*(f"msd {name}" for name in MSD.split(", ")), *(f"mtt {name}" for name in MTT.split(", "))]
MOST_TAGS = 3  # of a category, for one song

# The outputs behind each tag, with the probability at which each begins to speak for it. Listeners use some words far
# more than others, so these differ. A negative one speaks for the tag by staying under that probability.
RECIPES = {
    "genre": {
        "Alternative": {"msd alternative": 0.13, "msd alternative rock": 0.07},
        "Ambient": {"msd ambient": 0.17},
        "Blues": {"msd blues": 0.11},
        "Chillout": {"msd chillout": 0.13},
        "Classic Rock": {"msd classic rock": 0.13},
        "Classical": {"mtt classical": 0.19},
        "Country": {"msd country": 0.08},
        "Dance": {"msd dance": 0.1},
        "Electronic": {"msd electronic": 0.2, "msd electronica": 0.06},
        "Experimental": {"msd experimental": 0.14},
        "Folk": {"msd folk": 0.1},
        "Funk": {"msd funk": 0.08},
        "Hard Rock": {"msd hard rock": 0.08},
        "Hip-Hop": {"msd hip-hop": 0.15},
        "House": {"msd house": 0.08},
        "Indie": {"msd indie": 0.17, "msd indie rock": 0.08},
        "Jazz": {"msd jazz": 0.15},
        "Metal": {"msd metal": 0.1, "msd heavy metal": 0.04},
        "New Age": {"mtt new age": 0.16},
        "Oldies": {"msd oldies": 0.1},
        "Opera": {"mtt opera": 0.25},
        "Pop": {"msd pop": 0.15},
        "Punk": {"msd punk": 0.11},
        "R&B": {"msd rnb": 0.05},
        "Rock": {"msd rock": 0.25},
        "Soul": {"msd soul": 0.12},
    },
    "mood": {
        "Calm": {"mtt slow": 0.13, "mtt soft": 0.035, "mtt quiet": 0.02, "msd mellow": 0.018},
        "Energetic": {"mtt fast": 0.22, "mtt loud": 0.07},
        "Happy": {"msd happy": 0.006},
        "Party": {"msd party": 0.012},
        "Sad": {"msd sad": 0.012},
    },
    "instrument": {
        "Cello": {"mtt cello": 0.12},
        "Drums": {"mtt drums": 0.25},
        "Flute": {"mtt flute": 0.15},
        "Guitar": {"mtt guitar": 0.33},
        "Harp": {"mtt harp": 0.12},
        "Harpsichord": {"mtt harpsichord": 0.2},
        "Piano": {"mtt piano": 0.15},
        "Sitar": {"mtt sitar": 0.18},
        "Strings": {"mtt strings": 0.15},
        "Synthesizer": {"mtt synth": 0.17},
        "Violin": {"mtt violin": 0.15},
    },
    "voice": {
        "Choir": {"mtt choir": 0.12, "mtt choral": 0.05},
        "Female Vocals": {"msd female vocalists": 0.1, "mtt female": 0.12, "mtt woman": 0.09},
        "Instrumental": {"msd instrumental": 0.045, "mtt vocal": -0.033, "mtt singing": -0.022},
        "Male Vocals": {"msd male vocalists": 0.011, "mtt male": 0.06, "mtt man": 0.045},
    },
}
TAGS = [Tag(category, name) for category, recipes in RECIPES.items() for name in recipes]


def predict_stock(logits: Floats) -> Predictions:
    """Return (songs, `TAGS`) from (songs, `OUTPUTS`). A tag's score is 0.5 at its threshold; it is not calibrated.

    A tag none of whose outputs a song has scores 0, and a song that has no output at all scores NaN.
    """
    from scipy.special import expit, logit  # here, as a search needs only the names of the tags

    scores = np.zeros((len(logits), len(TAGS)), dtype=np.float32)
    for column, (category, name) in enumerate(TAGS):
        outputs, cuts = zip(*RECIPES[category][name].items(), strict=True)
        margins = np.sign(cuts) * (logits[:, list(map(OUTPUTS.index, outputs))] - logit(np.abs(cuts)))
        counts = (~np.isnan(margins)).sum(axis=1)
        scores[:, column] = np.where(counts, expit(np.nansum(margins, axis=1) / counts.clip(1)), 0)
    decisions = scores >= 0.5
    for columns in category_columns(TAGS).values():
        decisions[:, columns] &= np.argsort(np.argsort(-scores[:, columns], kind="stable")) < MOST_TAGS
    scores[np.isnan(logits).all(axis=1)] = np.nan
    return Predictions(TAGS, scores, decisions)
