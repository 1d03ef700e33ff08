"""From the experts' predictions for one category to its probabilities, thresholds and declined songs."""

from typing import NamedTuple

import numpy as np

from earmark._util.types import Doubles, Floats, Indices, Mask
from earmark.corpus.tags import UNKNOWN, Labels
from earmark.evaluation.metrics import Truth
from earmark.learning.fusion import few_shot
from earmark.learning.fusion.calibration import Calibration, Signals, fit_calibration, thresholds
from earmark.learning.fusion.experts import Outputs
from earmark.learning.fusion.neighbours import Neighbours
from earmark.learning.fusion.novelty import Novelty, best_margins, fit_novelty
from earmark.learning.fusion.stacking import Stack, fit_stack
from earmark.learning.fusion.tasks import Roles, Task

DROPOUT_MASKS = 16
# A tag that is less likely than not must be this many times likelier than usual, or one that cannot be learnt would go
# to every song. With positives only, the usual is itself a guess.
LEAST_LIFT, LEAST_LIFT_POSITIVE_ONLY = 1.1, 2


class FittedCategory(NamedTuple):
    """A fitted category."""

    stack: Stack
    neighbours: Neighbours
    calibration: Calibration
    novelty: Novelty

    def predict(self, outputs: Outputs, cuts: Floats, *, exclusive: bool) -> tuple[Doubles, Mask]:
        """Return the (songs, tags) probabilities, and which of them are declined under the thresholds `cuts`."""
        weights = self.stack.weights(outputs.present)
        blend, r_squared = self.stack.blend(outputs.predictions, weights)
        evidence = Signals(blend, self.neighbours.votes(blend, r_squared), r_squared)
        probabilities = self.calibration.probabilities(evidence, exclusive=exclusive)
        return probabilities, self.novelty.declines(outputs.closeness, weights, best_margins(probabilities, cuts))

    def only(self, experts: Indices) -> "FittedCategory":
        """Return the category without the other experts, which must have no weight."""
        novelty = self.novelty._replace(centre=self.novelty.centre[experts], gain=self.novelty.gain[experts])
        return self._replace(stack=self.stack.only(experts), novelty=novelty)


class Fit(NamedTuple):
    """A category, and its results for its validation songs."""

    category: FittedCategory
    thresholds: Floats
    probabilities: Doubles
    declined: Mask


def fit_category(
    held_out: Outputs,
    labels: Labels,
    targets: Floats,
    task: Task,
    split: Roles,
    *,
    voters: int,
    decline: float,
    seed: int,
) -> Fit:
    """Fit to the experts' outputs for the task's held-out songs. `labels` and `targets` are the category's alone."""
    outputs, truth = held_out.rows(split.validation[task.held_out]), labels.truth[split.validation]
    sample, training = split.sample[split.validation], labels.with_weak_negatives().truth[task.training]
    counts = np.stack([(training == 1).sum(axis=0), (training != UNKNOWN).sum(axis=0)])
    exclusive, positive_only = bool(labels.classes), bool(labels.positive_only)

    if split.few_shot:
        stack = few_shot.fit_stack(outputs.predictions, (truth == 1) & split.validated, sample)
        neighbours = Neighbours(np.zeros((0, truth.shape[1]), dtype=np.float32), np.zeros(0), truth[:0])
        blend, r_squared = stack.blend(outputs.predictions, stack.weights(outputs.present))
        evidence = Signals(blend, np.zeros_like(blend), r_squared)
        calibration = few_shot.fit_calibration(
            evidence, truth, sample, split.validated, counts, positive_only=positive_only
        )
    else:
        # A tag that cannot be validated takes the weights that the others share.
        telling = np.where(split.validated, truth, np.int8(UNKNOWN))
        known, groups = telling != UNKNOWN, task.groups[split.validation]
        stack = fit_stack(outputs.predictions * known, targets[split.validation] * known, groups)
        rng = np.random.default_rng(seed)
        neighbours, rows = _choose_voters(stack, held_out, labels.truth, task, split, voters, rng)
        evidence, partial = _evidence(stack, neighbours, outputs, (groups, task.groups[rows]), rng)
        both = Signals(*map(np.concatenate, zip(evidence, partial, strict=True)))
        calibration = fit_calibration(both, np.tile(telling, (2, 1)), (counts[0] + 0.5) / (counts[1] + 1))

    probabilities = calibration.probabilities(evidence, exclusive=exclusive)
    lift = LEAST_LIFT_POSITIVE_ONLY if positive_only else LEAST_LIFT
    cuts = np.maximum(thresholds(probabilities[sample]), np.minimum(lift * calibration.prior, 0.5)).astype(np.float32)
    cuts[(counts[0] == 0) | (counts[0] == counts[1])] = 1
    # Every song has a class, and a positive-only category was taught on the whole library.
    share = 0 if exclusive or positive_only else decline
    songs = outputs.closeness, stack.weights(outputs.present), best_margins(probabilities, cuts)
    novelty = fit_novelty(*songs, truth == 1, probabilities >= cuts, share)
    return Fit(FittedCategory(stack, neighbours, calibration, novelty), cuts, probabilities, novelty.declines(*songs))


def _choose_voters(
    stack: Stack, held_out: Outputs, truth: Truth, task: Task, split: Roles, count: int, rng: np.random.Generator
) -> tuple[Neighbours, Indices]:
    """Return a sample of training songs as neighbours, those with data first, and their row indices."""
    outputs = held_out.rows(split.voters[task.held_out])
    blend, r_squared = stack.blend(outputs.predictions, stack.weights(outputs.present))
    chosen = np.argsort(rng.random(len(blend)) - (r_squared > 0))[:count]
    rows = np.flatnonzero(split.voters)[chosen]
    return Neighbours(blend[chosen].astype(np.float32), r_squared[chosen], truth[rows]), rows


def _evidence(
    stack: Stack, neighbours: Neighbours, outputs: Outputs, groups: tuple[Indices, Indices], rng: np.random.Generator
) -> list[Signals]:
    """Return the songs' evidence as it is, and again under expert dropout, as new songs may come with less."""
    kept = rng.random((DROPOUT_MASKS, len(outputs.predictions))) < np.linspace(0.2, 0.8, DROPOUT_MASKS)[:, None]
    present, evidence = outputs.present, []
    for experts in (present, present & kept[rng.integers(DROPOUT_MASKS, size=len(present))]):
        blend, r_squared = stack.blend(outputs.predictions, stack.weights(experts))
        evidence.append(Signals(blend, neighbours.votes(blend, r_squared, groups=groups), r_squared))
    return evidence
