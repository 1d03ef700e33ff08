"""Learners by name: earmark's own, and scikit-learn classifiers by their import paths."""

import importlib
import pkgutil
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from earmark._util.code import PACKAGE, code_digest
from earmark._util.digests import digest
from earmark.errors import UserError, nearest
from earmark.options import BaseOptions, validate

LEARNERS = {
    "booster": "earmark.learning.boosting",
    "svm": "earmark.learning.svm",
    "fusion": "earmark.learning.fusion",
    "linear": "earmark.learning.linear",
}
ESTIMATOR = "earmark.learning.estimator"


def learner_module(learner: str) -> ModuleType:
    """Import a learner."""
    return importlib.import_module(LEARNERS.get(learner, ESTIMATOR))


def learner_code(learner: str) -> str:
    """Return the digest of a learner's own code, which holds its `VERSION`; of a classifier, with its package's.

    A classifier that a notebook defines has no file by which to tell an edit, so its digest is never the same twice.
    """
    path = PACKAGE.joinpath(*LEARNERS.get(learner, ESTIMATOR).split(".")[1:])
    code = code_digest(path if path.is_dir() else path.with_suffix(".py"), ("earmark.learning.",))
    if learner in LEARNERS:
        return code
    module = pkgutil.resolve_name(learner).__module__
    file = getattr(sys.modules[module], "__file__", None)
    version = getattr(sys.modules[module.partition(".")[0]], "__version__", "")
    return digest(code, learner, version, code_digest(Path(file)) if file else uuid.uuid4())


def learner_options(learner: str, given: Mapping[str, Any], *, where: str = "") -> BaseOptions:
    """Return a learner's validated options. Those of a classifier are its keyword arguments, and `standardise`."""
    if learner not in LEARNERS:
        if "." not in learner:
            raise UserError(
                f"{where}: there is no learner {learner!r}.{nearest(learner, LEARNERS)} "
                "A scikit-learn classifier is named by its import path, such as sklearn.svm.SVC."
            )
        parameters = {key: value for key, value in given.items() if key != "standardise"}
        given = {"estimator": learner, "parameters": parameters, "standardise": given.get("standardise", True)}
    return validate(learner_module(learner).Options, given, where=where)


def plain_options(learner: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return all of a learner's options as JSON values, in the form in which a user gives them."""
    options = learner_options(learner, given).model_dump(mode="json", fallback=repr)
    return options if learner in LEARNERS else options["parameters"] | {"standardise": options["standardise"]}
