cores: all
# After a kill, a plain rerun must go on. earmark takes its own lock, which dies with its owner.
nolock: true
rerun-incomplete: true
# Jobs are alike and many; the default solver would only cost time.
scheduler: greedy
quiet: [host]
