# GTZAN's ten genres on the fault-filtered split:
#
#   earmark run --configfile examples/gtzan.yaml

# The folders blues/ to rock/ lie beside the lists or in genres/, unless `audio_folder` names another place.
songs:
  train: GTZAN/train_filtered.txt
  validation: GTZAN/valid_filtered.txt
  test: GTZAN/test_filtered.txt
