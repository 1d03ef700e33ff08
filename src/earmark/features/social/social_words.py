"""All of a song's social tags and the words in them, so that `death metal` is near `black metal`."""

from collections import defaultdict
from collections.abc import Mapping

from earmark._util.types import Floats
from earmark.errors import Missing
from earmark.features._projection import project
from earmark.features.social import social_tags

SOURCE = "social_tags"
VERSION = 1
COLUMNS = [f"projection{index}" for index in range(512)]


def extract(tags: Mapping[str, float], options: object = None) -> Floats:
    """The root of a relevance lets the less obvious tags count."""
    relevances: defaultdict[str, float] = defaultdict(float)
    for tag, relevance in social_tags.extract(tags).items():
        for term in {tag, *tag.split()} if relevance > 0 else ():
            relevances[term] += relevance
    if not relevances:
        raise Missing("no social tag has a positive relevance")
    return project({term: relevance**0.5 for term, relevance in relevances.items()}, len(COLUMNS))
