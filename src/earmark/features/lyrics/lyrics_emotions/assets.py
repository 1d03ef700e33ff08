"""The lexicon: the user's, or the default."""

from contextlib import suppress
from pathlib import Path

from earmark._util.files import atomic
from earmark.errors import Failed, Missing, UserError
from earmark.features.lyrics.lyrics_emotions.norms import read_norms
from earmark.settings import Settings
from earmark.settings.services import Services

MAX_LEXICON_BYTES = 4_000_000


def find_lexicon(given: Path | None, settings: Settings) -> Path:
    """Return the lexicon that the settings name, once it has been checked, or else the Glasgow Norms."""
    if given := given or settings.lexicon:
        read_norms(given)
    if lexicon := given or fetch_lexicon(settings.services, settings.cache / "lookups", online=settings.online):
        return lexicon
    raise Missing(
        "it needs a lexicon: set `lexicon` to a table of word norms, or `online: true` to fetch the Glasgow Norms"
    )


def fetch_lexicon(services: Services, store: Path, *, online: bool) -> Path | None:
    """Return the path of the Glasgow Norms (Scott et al. 2019, CC BY), downloaded once.

    Returns nothing if they are not stored and not `online`. Raises `Failed` with one line if the download fails.
    """
    path = store.absolute() / "glasgow_norms.csv"
    if path.is_file():
        with suppress(UserError):
            read_norms(path)
            return path
    if not online:
        return None
    from earmark.online.http import download

    advice = f"Save the Glasgow Norms from {services.lexicon_url} and set `lexicon` to that file."
    try:
        content = download(services.lexicon_url, MAX_LEXICON_BYTES, options=services, pace_folder=store / "pace")
        with atomic(path) as partial:
            partial.write_bytes(content)
            read_norms(partial)
    except Missing as failure:
        raise Failed(f"{failure}. {advice}") from None
    except UserError:
        raise Failed(f"The download was not a lexicon. {advice}") from None
    return path
