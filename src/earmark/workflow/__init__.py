"""What the Snakefile and its scripts need beside the library. Nothing here imports Snakemake."""

# Environment variables.
BRIEF = "EARMARK_BRIEF"  # set by `earmark run`: show earmark's progress in place of Snakemake's log
RUN = "EARMARK_RUN"  # set for jobs: the run's token, and what the user has forced
