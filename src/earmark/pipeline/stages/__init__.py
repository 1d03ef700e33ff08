"""The stages, in their order. `learn`, the Python calls and the workflow's scripts all call these.

read      settings            -> Corpus
extract   Corpus              -> FeatureSet
select    FeatureSet          -> Selection: the songs and systems that take part
split     Selection           -> Split: the folds
train     Selection           -> a fold's scores, or the Model
evaluate  the folds' scores   -> Experiment
predict   Model               -> Predictions
publish   Predictions         -> predictions.csv
"""
