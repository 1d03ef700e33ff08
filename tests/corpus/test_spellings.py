import numpy as np
import pytest
from corpus.small_corpora import labels, library, table

from earmark._util.text import decode_text
from earmark.corpus.groups import artist_groups

pytestmark = pytest.mark.usefixtures("working_folder")


def test_spellings_of_a_genre_add_up_to_min_songs():
    corpus = library(["Hip-Hop"] * 7 + ["hip hop"] * 6 + ["Hip-Hop/Rap"] * 2 + ["Rock"] * 10, min_songs=10)
    assert labels(corpus) == {"genre:Hip-Hop": "1" * 15 + "0" * 10, "genre:Rock": "0" * 15 + "1" * 10}
    assert corpus.notes[:2] == [
        "Merged in genre: 'hip hop' (6) into 'Hip-Hop'.",
        "Split in genre: 'Hip-Hop/Rap' (2) into 'Hip-Hop'.",
    ]


def test_a_joined_value_counts_for_the_parts_that_occur_alone():
    genres = ["Rock", "Pop", "Rock / Pop", "Singer/Songwriter", "Singer/Songwriter, pop", "Rock/Other"]
    assert labels(library(genres)) == {
        "genre:Pop": "011010",
        "genre:Rock": "101001",
        "genre:Singer/Songwriter": "000110",
    }


def test_a_placeholder_is_no_label():
    corpus = library(["Rock", "Jazz", "Unknown", "<unknown>", "OTHER", "N/A", "Other/Unknown", "Unknown; Jazz"])
    assert labels(corpus) == {"genre:Jazz": "01?????1", "genre:Rock": "10?????0"}
    assert corpus.notes[0].startswith("Dropped as no label in genre: 'Unknown' (2), ")
    assert corpus.standings.open(corpus.labels.tags)[:, 0].tolist() == [
        False,
        False,
        True,
        True,
        True,
        True,
        True,
        False,
    ]


def test_aliases_merge_split_drop_and_keep():
    aliases = {"rap": "Hip-Hop", "Nu Metal": ["Hip-Hop", "Metal"], "Podcast": None, "Other": "Other"}
    corpus = library(["Hip Hop", "Rap", "Rap/Soul", "nu-metal", "Podcast", "Other"], aliases=aliases)
    assert labels(corpus) == {"genre:Hip-Hop": "1111?0", "genre:Metal": "0001?0", "genre:Other": "0000?1"}


def test_tables_keep_their_values_but_for_aliases():
    text = "id,genre\n1,Hip-Hop\n2,Hip Hop\n3,Hip-Hop/Rap\n4,Unknown\n5,Rap\n"
    assert len(labels(table(text))) == 5
    assert labels(table(text, aliases={"Rap": "Hip-Hop"}))["genre:Hip-Hop"] == "10001"


def test_only_tags_takes_any_merged_spelling():
    assert list(labels(library(["Hip-Hop", "Hip-Hop", "Hip Hop", "Rock"], only_tags="hip hop"))) == ["genre:Hip-Hop"]


def test_a_song_of_a_rare_class_or_of_two_is_not_unlabelled():
    corpus = library(["Rock", "Rock", "Pop", "Pop", "Gospel", "Rock/Pop", ""], classes="genre", min_songs=2)
    assert labels(corpus)["genre:Rock"] == "1100???"
    assert np.flatnonzero(corpus.standings.open(corpus.labels.tags).any(axis=1)).tolist() == [6]


def test_guests_articles_and_punctuation_do_not_part_an_artist():
    credits = (
        "Moth Light|The Moth Light|Moth Light, The|Moth Light (The)|Moth Light feat. B|Moth Light (Feat. C)|Moth-Light"
        "|moth light ft.D|Moth Light featuring E|Moth Light [ft. F]|Moth Light & G|Moth Light, H & I|Moth Light x J"
        "|Moth Light vs. K|Moth Light with L|Moth Light/M|Moth Light; N|The Moth Light Trio|Moth Light and O"
        "|Moth Light feat: P|Moth_Light_ft_Q|Moth Light w/R|Moth Light&S|Moth Light\\\\T|Moth Light avec U"
    )
    assert len(set(artist_groups(credits.split("|")))) == 1
    assert len(set(artist_groups(["AC/DC", "AC-DC", "ACDC"]))) == 1
    assert len(set(artist_groups(["Lil Nas X", "Lil Nas X feat. B", "Lil Nas X, C", "Lil Nas X & D"]))) == 1
    assert len(set(artist_groups(["Los Lobos", "Lobos, Los"]))) == 1


def test_other_artists_stay_apart():
    credits = [
        "The The",
        "The Band",
        "Little Feat",
        "Little",
        "X",
        "X Japan",
        "!!!",
        "+44",
        "Daft Punk",
        "Da",
        "B feat. X",
    ]
    groups = artist_groups(credits)
    assert all(groups) and len(set(groups)) == len(credits)


def test_a_comma_parts_guests_unless_the_catalogue_puts_surnames_first():
    credits = [f"Name{first}, Other{second}" for first in range(25) for second in range(2)]
    assert len(set(artist_groups([*credits, "Name0, Other0 & Guest"]))) == 50
    assert len(set(artist_groups([*credits, *(f"Name{first}" for first in range(10))]))) == 25


def test_the_run_says_when_nothing_was_grouped():
    assert "grouped nothing" in table("id,artist,genre\n1,,a\n2,Unknown,b\n").notes[0]
    assert not table("id,artist,genre\n1,A,a\n2,,b\n").notes
    assert not table("id,genre\n1,a\n2,b\n", group_by="none").notes


@pytest.mark.parametrize("footer", ["Total,,,400", "TOTAL:,,2 songs,6:40", ",Total,,400", "Total,,,400\nAverage,,,200"])
def test_a_footer_is_not_a_song(footer):
    corpus = table(f"id,title,genre,seconds\nTotal,,,100\n2,Total,a,150\n3,Sum,b,150\n{footer}\n")
    assert [song.id for song in corpus.songs] == ["Total", "2", "3"]
    assert not corpus.skipped


def test_a_last_song_may_be_called_total():
    assert len(table("title,id,a\nOne,1,0\nTotal,2,1\n", tags="a").songs) == 2


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Ночь стоит над тихим полем\nИ дорога далека"),
        ("koi8_r", "Ночь стоит над тихим полем\nИ дорога далека\nМы идём домой по снегу"),
        ("cp1253", "Η θάλασσα είναι ήσυχη απόψε\nκαι το φεγγάρι λάμπει"),
        ("cp1250", "Już późno, gaśnie światło w małym oknie\nSłyszę, że śpiewasz cichą piosenkę o miłości\n" * 4),
        ("shift_jis", "夜の街をひとりで歩いている\n君の声がまだ聞こえる"),
        ("gbk", "我一个人走在夜晚的街上\n还能听见你的声音"),
        ("big5", "我一個人走在夜晚的街上\n還能聽見你的聲音"),
        ("euc_kr", "나는 밤의 거리를 혼자 걷고 있다\n너의 목소리가 아직 들린다"),
        ("cp1252", "Où es-tu, mon cœur ? L’été s’achève déjà\nÀ côté de la forêt"),
        ("cp1252", "El niño soñó con una canción\n¿Qué será mañana? ¡Adiós, corazón!"),
        ("cp1252", "Não há coração sem canção\nVocê é a razão, irmão"),
        ("cp1252", "Não há coração sem canção\nVocê é a razão, irmão\nAmanhã o verão não tem explicação\n" * 6),
        *[("cp1252", name) for name in ("Björk", "É", "Þú", "Don’t Stop", "£5 €3", "Mötley Crüe", "Røyksopp")],
        *[(encoding, "Ночь 夜 ♪") for encoding in ("utf-8", "utf-8-sig", "utf-16")],
    ],
)
def test_text_in_legacy_encodings(encoding, text):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["cp1251", "gbk", "shift_jis"])
def test_reference_lyrics(shared, encoding):
    file = shared / f"reference/faults/lyrics_{encoding}.lrc"
    expected = file.with_suffix(".expected.txt").read_text(encoding="utf-8")
    assert decode_text(file.read_bytes()).splitlines() == expected.splitlines()
