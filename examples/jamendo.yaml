# MTG-Jamendo's mood and theme task on its split 0:
#
#   earmark run --configfile examples/jamendo.yaml

songs:
  train: mtg-jamendo-dataset/data/splits/split-0/autotagging_moodtheme-train.tsv
  validation: mtg-jamendo-dataset/data/splits/split-0/autotagging_moodtheme-validation.tsv
  test: mtg-jamendo-dataset/data/splits/split-0/autotagging_moodtheme-test.tsv

# The folder that holds 00/ to 99/, with files that end in .mp3 or .low.mp3.
audio_folder: mtg-jamendo-audio

# To judge another system's predictions, for which no audio is needed:
# scores: {baseline: predictions.parquet}
