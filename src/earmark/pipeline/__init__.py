"""From a corpus to features, scores, a model and predictions. `stages/` has the steps."""
