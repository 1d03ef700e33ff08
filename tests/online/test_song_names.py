import pytest

from earmark.online.names import same_artist, same_title


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Brown, Ruth", "RUTH BROWN"),
        ("Beatles, The", "The Beatles"),
        ("Beatles", "The Beatles"),
        ("Bjork", "Bjo\u0308rk"),
        ("Røyksopp", "Royksopp"),
        ("Earth, Wind & Fire", "Earth Wind and Fire"),
        ("Tyler, The Creator", "Tyler the Creator"),
        ("Guns N’ Roses", "Guns n Roses"),
        ("Santana feat. Rob Thomas", "Santana"),
        ("!!!", "!!!"),
        ("Кино", "КИНО"),
    ],
)
def test_one_artist_in_two_spellings(one, other):
    assert same_artist(one, other)
    assert same_artist(other, one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Brown, Ruth", "James Brown"),
        ("Queen", "Queen Latifah"),
        ("Them", "M"),
        ("The The", "The Who"),
        ("Little Feat", "Little"),
        ("Hank Williams", "Hank Williams, Jr."),
        ("!!!", "???"),
        ("周杰倫", "王菲"),
        ("バンド", "ハント"),
        ("", ""),
    ],
)
def test_two_artists(one, other):
    assert not same_artist(one, other)


@pytest.mark.parametrize(
    "title", ["help", "Help! - 2009 Remaster", "Help! [Live]", "Help (feat. X)", "Help (Single Version)"]
)
def test_an_edition_is_the_same_song(title):
    assert same_title("Help!", title)


@pytest.mark.parametrize("title", ["Help Me", "Help (Part 2)", "Help (Instrumental)", "Help (Live and Let Die)", ""])
def test_another_title(title):
    assert not same_title("Help!", title)
