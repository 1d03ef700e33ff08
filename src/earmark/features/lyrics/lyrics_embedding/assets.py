"""The files of the sentence encoder all-MiniLM-L6-v2 (Apache 2.0), from the Hugging Face hub or from a folder."""

import hashlib
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from earmark._util.files import atomic
from earmark.errors import Failed, Missing

REPOSITORY, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
NETWORK, TOKENIZER = "onnx/model.onnx", "tokenizer.json"
SHA256 = {
    NETWORK: "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_ADVICE = f"set sentence_encoder to a folder that holds {NETWORK} and {TOKENIZER} of {REPOSITORY}"


def fetch_encoder(folder: Path | None) -> Path:
    """Return a folder that holds the encoder, or raise `Missing`.

    That is `folder` if it is given, else the user's cache, which the first call fills from the hub.
    """
    if folder is not None:
        if wrong := _wrong_files(folder):
            raise Missing(f"{folder} lacks the sentence encoder's {wrong[0]}, or has another; {_ADVICE}")
        return folder
    cached = platformdirs.user_cache_path("earmark", appauthor=False) / "all-MiniLM-L6-v2"
    for name in _wrong_files(cached):
        _download(name, cached)
    return cached


def _is_right(file: Path, name: str) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == SHA256[name]


def _wrong_files(folder: Path) -> list[str]:
    return [name for name in SHA256 if not _is_right(folder / name, name)]


def _download(name: str, folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    try:
        with atomic(folder / name) as partial, TemporaryDirectory() as scratch:
            shutil.move(hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=scratch), partial)
            if not _is_right(partial, name):
                raise ValueError(f"{name} has the wrong SHA-256")
    except Exception as error:  # the hub's client raises those of its HTTP library too
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise Failed(
            f"the sentence encoder could not be downloaded ({cause}); try again with a network, or {_ADVICE}"
        ) from None
