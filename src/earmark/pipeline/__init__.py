"""Systems, extraction, folds, cross-validation and training, as functions over a corpus."""
