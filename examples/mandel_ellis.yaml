# The three systems of Mandel and Ellis (2008) on their tasks, for your own clips, as MIREX's are not distributed:
#
#   earmark run --configfile examples/mandel_ellis.yaml --config songs=/path/to/songs.csv

# A table with the columns path, artist and album, and one for the task.
songs: songs.csv

# An n-way task: genre, mood, composer or artist. Folds keep artists apart or, to identify artists, albums.
classes: [genre]
# The tag task instead, in which a clip has any number of tags:
# classes: []
# tags: [tags]

# Spectral features; plus temporal; plus stereo.
systems: [labrosa_v1, labrosa_v2, labrosa_v3]
