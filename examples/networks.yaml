# Large music networks beside earmark's own systems. Needs the extra [hub]:
#
#   earmark run --configfile examples/networks.yaml --config songs=/path/to/songs.csv
#
# docs/networks.md says which of these have been run with their real weights.
networks:
  clap: clap
  ast: ast
  # MERT comes with Python code of its makers, which runs on your machine only if you allow it:
  # mert: {model: mert, trust_remote_code: true}
systems: [clap, ast, musicnn, best]
