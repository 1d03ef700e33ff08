"""The default lexicon."""

from contextlib import suppress
from pathlib import Path

from earmark._util.files import atomic
from earmark.errors import Missing, UserError
from earmark.features.lyrics.lyrics_emotions.norms import read_norms
from earmark.online.http import download
from earmark.service_settings import Services

MAX_LEXICON_BYTES = 4_000_000


def fetch_lexicon(services: Services, store: Path, *, online: bool) -> Path | None:
    """Return the path of the Glasgow Norms (Scott et al. 2019, CC BY), downloaded once.

    Returns nothing if they are not stored and not `online`. Raises `Missing` with one line if the download fails.
    """
    path = store.absolute() / "glasgow_norms.csv"
    if path.is_file():
        with suppress(UserError):
            read_norms(path)
            return path
    if not online:
        return None
    advice = f"Save the Glasgow Norms from {services.lexicon_url} and set `lexicon` to that file."
    try:
        content = download(services.lexicon_url, MAX_LEXICON_BYTES, options=services, pace_folder=store / "pace")
        with atomic(path) as partial:
            partial.write_bytes(content)
            read_norms(partial)
    except Missing as failure:
        raise Missing(f"{failure}. {advice}") from None
    except UserError:
        raise Missing(f"The download was not a lexicon. {advice}") from None
    return path
