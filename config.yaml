# With nothing set, earmark runs on its bundled example. docs/settings.md lists every key.

# songs: ~/Music          # a folder of music, a table of songs, or a CAL500 folder
# tags: [genre, mood]     # label columns or embedded fields, with any number of values per song
# classes: [composer]     # label columns with exactly one value per song
# empty_means: unknown    # or `negative`, if an empty cell says that no tag applies
# min_songs: 10           # rarer tags are left out
# folds: 10
# group_by: artist        # songs that share this value stay in one fold; `none` for plain folds
# excerpt: [30, 60]       # seconds to analyse, or `spread` for windows across the song
# systems: [mfcc, best]   # all that have data by default
# online: false           # `true` sends titles and artists to look up lyrics, covers and social tags
