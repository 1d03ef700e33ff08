import numpy as np
import pytest

from earmark.errors import Missing, UserError
from earmark.features.lyrics.lyrics_emotions import COLUMNS, Options, extract
from earmark.features.lyrics.lyrics_emotions.lexicon import read_lexicon

# Made-up ratings: love is 9, 7, 5 and null is 1, 3, 4 in every layout.
LAYOUTS = {
    "anew": "Word\tWdnum\tValMn\tValSD\tAroMn\tAroSD\tDomMn\tDomSD\n"
    "love\t1\t9\t2\t7\t2\t5\t2\nnull\t2\t1\t2\t3\t2\t4\t2\n",
    "warriner": ",Word,V.Mean.Sum,V.SD.Sum,A.Mean.Sum,D.Mean.Sum,V.Mean.M\n1,Love,9,2,7,5,2\n2,null,1,2,3,4,2\n",
    "nrc 1": "Word\tValence\tArousal\tDominance\nlove\t1.000\t0.750\t0.500\nnull\t0.000\t0.250\t0.375\n",
    "nrc 2": "term\tvalence\tarousal\tdominance\nlove\t1\t0.5\t0\nnull\t-1\t-0.5\t-0.25\n",
    "glasgow": "Word,Length,Arousal,ArousalSD,Valence,Dominance\n"
    "love,4,7,2,9,5\nlove (tennis),4,2,2,2,2\nnull,4,3,2,1,4\n",
    "glasgow as published": "Words,Length,AROU,,,VAL,,,DOM,,,GEND,,\r\n,,M,SD,N,M,SD,N,M,SD,N,M,SD,N\r\n"
    "love,4,7,2,30,9,2,30,5,2,30,3,2,30\r\nnull,4,3,2,30,1,2,30,4,2,30,3,2,30\r\n",
    "spreadsheet": "\ufeffMy norms;;;\r\nWORD;Valence;Arousal;Dominance;\r\n"
    "love;9,0;7,0;5,0;\r\n;;;\r\nnull;1,0;3;4;\r\n",
}
HEADER = "word,valence,arousal,dominance\n"


@pytest.fixture
def lexicon(tmp_path):
    def lexicon(text):
        (tmp_path / "norms.csv").write_bytes(text.encode())
        return tmp_path / "norms.csv"

    return lexicon


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_feature(lexicon, layout):
    path = lexicon(LAYOUTS[layout])
    ratings = np.array([[9, 7, 5]] * 3 + [[1, 3, 4]])
    feature = extract("[Chorus]\nLove, love, loving the null", Options(lexicon=path))
    np.testing.assert_allclose(feature, [*ratings.mean(axis=0), *ratings.var(axis=0)])
    assert COLUMNS[1::3] == ["arousal_mean", "arousal_var"]
    assert set(read_lexicon(path).words) == {"love", "null"}


def test_an_exact_match_comes_first_and_shared_stems_give_their_mean(lexicon):
    norms = read_lexicon(lexicon(HEADER + "love,9,7,5\nlover,7,5,3\nMay,2,2,2\nmay,4,4,4\n"))
    assert [norms.rate(word) for word in ("lover", "loved", "may", "rain")] == [(7, 5, 3), (8, 6, 4), (3, 3, 3), None]


def test_no_rated_word_and_no_lexicon_are_missing(lexicon):
    with pytest.raises(Missing, match="no word"):
        extract("la la", Options(lexicon=lexicon(LAYOUTS["anew"])))
    with pytest.raises(Missing, match="set `lexicon`"):
        extract("love", Options())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        (HEADER, "no words"),
        ("Words,AROU,,VAL,,DOM,\n,SD,M,SD,M,SD,M\nlove,2,7,2,9,2,5\n", "do not line up"),
        ("word,valence,arousal\nlove,9,7\n", "no column 'dominance'"),
        (HEADER + "love,9,7,5\nrain,4,high,5\n", "row 3: arousal is 'high'"),
        (HEADER + "love,9,7,5\nrain,4,nan,5\n", "row 3: nan is off the scale"),
        (HEADER + "love,0.9,0.7,0.5\nrain,0.4,4,0.5\n", "row 3: 4 is off the scale"),
    ],
)
def test_a_bad_table_is_named_with_its_row(lexicon, text, message):
    with pytest.raises(UserError, match=rf"norms\.csv.*{message}"):
        read_lexicon(lexicon(text))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words", "love", "death"),
    [
        ("glasgow_norms.csv", 5553 - 871, (8.647, 8.147, 5.303), (1.857, 5.212, 3.853)),
        ("Ratings_Warriner_et_al.csv", 13_915 - 10, (8.00, 5.36, 5.92), (1.89, 5.53, 3.42)),
    ],
)
def test_published_norms(shared, name, words, love, death):
    norms = read_lexicon(shared / "data" / "lexicons" / name)
    assert len(norms.words) == words
    assert (norms.rate("love"), norms.rate("death")) == (pytest.approx(love), pytest.approx(death))
