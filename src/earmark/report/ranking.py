"""Where each system stands: the ranking, ties at its top, and the margins between systems."""

import math
from typing import NamedTuple

from earmark.evaluation.assessment import Assessment, Performance
from earmark.evaluation.significance import ROUNDING


class Margin(NamedTuple):
    """How far one system's AROC is above another's."""

    ahead: Performance
    behind: Performance
    points: float
    p_holm: float
    significant: bool


class Leaderboard(NamedTuple):
    """The systems by AROC. With nothing scorable they keep their order, and have no ranks."""

    systems: list[Performance]
    ranks: dict[str, int]  # tied systems share one
    top: list[Performance]
    runner_up: Margin | None  # of the top over the next
    subject: Margin | None  # of the top over the report's subject, if that is further down than the runner-up


def ranked(assessment: Assessment) -> list[Performance]:
    """Return the systems, the highest AROC first. Among equals, the report's subject leads."""
    if not assessment.subject:
        return assessment.performances
    subject = assessment.subject.performance
    return sorted(assessment.performances, key=lambda each: (-round(each.aroc().mean, 12), each is not subject))


def leaderboard(assessment: Assessment) -> Leaderboard:
    """Rank the systems, and look up the tests of the margins that a reader asks about first."""
    systems = ranked(assessment)
    if not assessment.subject:
        return Leaderboard(systems, {}, [], None, None)
    means = {each.name: each.aroc().mean for each in systems}
    ranks = {name: 1 + sum(other > mean + ROUNDING for other in means.values()) for name, mean in means.items()}
    top = [each for each in systems if ranks[each.name] == 1]
    margins = [_margin(assessment, top[0], each) for each in systems[len(top) :]]
    subject = next((each for each in margins[1:] if each.behind is assessment.subject.performance), None)
    return Leaderboard(systems, ranks, top, margins[0] if margins else None, subject)


def _margin(assessment: Assessment, ahead: Performance, behind: Performance) -> Margin:
    pair = {ahead.name, behind.name}
    found = next(each for each in assessment.comparisons if each.metric == "aroc" and set(each[1:3]) == pair)
    return Margin(ahead, behind, 100 * math.fabs(found.test.difference), found.p_holm, found.significant)
