"""Where each song stands with each tag, from labels, marks, playlists, answers and tag edits."""
