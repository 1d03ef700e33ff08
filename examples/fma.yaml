# Top-level genres of the Free Music Archive, on its own split:
#
#   earmark run --configfile examples/fma.yaml

songs: fma_metadata/tracks.csv

# small, medium, large or full. The audio is in fma_small/ beside fma_metadata/, unless `audio_folder` names it.
subset: small

# FMA's own features as a system, for which no audio is needed:
# tables: {fma: fma_metadata/features.csv}
