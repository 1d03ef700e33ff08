"""Every table names its songs in the same ways."""

from pathlib import Path

import numpy as np
from corpus.small_corpora import touch

import earmark


def test_social_tags_and_a_feature_table_may_both_name_songs_by_their_files(working_folder):
    touch("audio/a/first.mp3", "audio/b/second.mp3")
    Path("songs.csv").write_text("id,path\n1,audio/a/first.mp3\n2,audio/b/second.mp3\n")
    Path("social.csv").write_text("id,tag\nsecond,jazz\nthird,rock\n")
    Path("own.csv").write_text("id,x\nsecond,5\nthird,6\n")
    corpus = earmark.read_corpus("songs.csv", social_tags="social.csv", tables={"own": "own.csv"}, cores=1).corpus
    assert corpus.social == {"2": {"jazz": 1}}
    np.testing.assert_array_equal(corpus.tables["own"].matrix, [[np.nan], [5]])
    assert sum("are not among the songs, such as 'third'" in note for note in corpus.notes) == 2
