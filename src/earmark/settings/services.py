"""The `services` settings."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator

from earmark.options import BaseOptions

GLASGOW_NORMS = (
    "https://static-content.springer.com/esm/art%3A10.3758%2Fs13428-018-1099-3/MediaObjects/"
    "13428_2018_1099_MOESM2_ESM.csv"
)


def _check_url(url: str) -> str:
    # Settings are copied into results, so they are no place for a password or a key.
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc or parts.query:
        raise ValueError("give an http:// or https:// address with no user name, password or query")
    return url.rstrip("/")


Url = Annotated[str, AfterValidator(_check_url)]


class Services(BaseOptions):
    """Which services answer when `online` is true, and where they are."""

    lyrics: Literal["lrclib", "chartlyrics", "none"] = Field(default="lrclib", description="The service for lyrics.")
    social_tags: Literal["listenbrainz", "lastfm", "none"] = Field(
        default="listenbrainz", description="The service for tags."
    )
    covers: Literal["coverartarchive", "discogs", "lastfm", "none"] = Field(
        default="coverartarchive", description="The service for covers."
    )
    contact: str = Field(
        default="",
        description="Your e-mail or web address, which MusicBrainz requires of its callers. No other service gets it.",
    )
    lrclib_url: Url = "https://lrclib.net/api"
    chartlyrics_url: Url = "http://api.chartlyrics.com/apiv1.asmx"
    musicbrainz_url: Url = "https://musicbrainz.org/ws/2"
    listenbrainz_url: Url = "https://api.listenbrainz.org/1"
    coverartarchive_url: Url = "https://coverartarchive.org"
    lastfm_url: Url = "https://ws.audioscrobbler.com/2.0"
    discogs_url: Url = "https://api.discogs.com"
    lexicon_url: Url = GLASGOW_NORMS
    timeout: float = Field(default=15, gt=0, le=600, description="Seconds to connect, and again for the whole reply.")
    retries: int = Field(default=2, ge=0, le=10, description="Further tries after a timeout, a 429 or a 5xx.")
    pace: float | None = Field(
        default=None,
        ge=0,
        le=60,
        description="Seconds between requests to one host; what each service asks for by default.",
    )
    max_wait: float = Field(
        default=90, ge=0, le=3600, description="A service that asks for a longer pause is given up."
    )

    @field_validator("contact")
    @classmethod
    def _check_contact(cls, contact: str) -> str:
        """It goes into a header, between brackets."""
        contact = contact.strip()
        if contact and not (re.fullmatch(r"[!-'*-~]{1,200}", contact) and re.search(r"\w\.\w", contact)):
            raise ValueError("give one e-mail or web address, in ASCII and without brackets")
        return contact

    @field_validator("lyrics", "social_tags", "covers", mode="before")
    @classmethod
    def _spell_service(cls, name: Any) -> Any:
        """Take `Last.fm` for `lastfm`, and YAML's `null`, `no` and `off` for `none`."""
        spelled = "".join(filter(str.isalnum, str(name).casefold()))
        return "none" if spelled == "false" else spelled
