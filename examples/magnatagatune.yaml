# MagnaTagATune with its 50 commonest tags and its usual split:
#
#   earmark run --configfile examples/magnatagatune.yaml

# The folders 0/ to f/ lie beside the table, unless `audio_folder` names another place.
songs: MagnaTagATune/annotations_final.csv

# `true` gives the other published variant, without the clips that have none of the 50 tags.
drop_untagged: false
