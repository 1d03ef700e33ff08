"""Fetching a network, pinning it to its revision, and finding out the shape of what it gives."""

import io
import itertools
import json
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from earmark._util.code import code_digest
from earmark._util.digests import content_digest, digest, stat_digest
from earmark._util.files import write_atomically
from earmark._util.workers import Workers
from earmark.audio.excerpt import Excerpt
from earmark.errors import Failed, Missing, UserError
from earmark.features.network import Options
from earmark.settings import Settings

SMALL_FILES = ["*.json", "*.txt", "*.model"]


def prepare(name: str, options: Options, settings: Settings) -> Options:
    """Return options that are ready to run, from those in the settings or in a saved model.

    Only the user's settings can name a folder or allow remote code; a saved model cannot.
    """
    if not (find_spec("transformers") and find_spec("torch")):
        raise UserError(f"the network {name} needs PyTorch and transformers: install earmark with the extra [hub]")
    own = settings.networks.get(name)
    running = {
        key: getattr(own, key, None) or Options.model_fields[key].default
        for key in ("batch", "gpu", "trust_remote_code")
    }
    is_saved_from_hub = options.widths and options.model
    if own and (folder := own.local_folder()) and not is_saved_from_hub:
        pinned = {"model": "", "revision": _remember(settings, stat_digest(folder), lambda: _content(folder))}
        if options.widths and pinned["revision"] != options.revision:
            raise UserError(f"{folder} has changed since the model was trained with it as {name}: train again")
    elif options.model:
        folder = _download(name, options, with_code=running["trust_remote_code"])
        pinned = {"revision": folder.name}
    else:
        raise UserError(f"the model needs the folder of your network {name}: pass it with --network {name}=FOLDER")
    options = options.model_copy(update={**running, **pinned, "folder": str(folder)})
    if options.widths:
        return options
    key = digest(options.model_dump(mode="json"), code_digest(Path(__file__).parent))
    return options.model_copy(update={"widths": _remember(settings, key, lambda: _try_out(name, options))})


def _remember(settings: Settings, key: str, compute: Any) -> Any:
    file = settings.cache / "assets" / f"network-{key}.json"
    if not file.exists():
        write_atomically(file, json.dumps(compute()).encode())
    return json.loads(file.read_bytes())


def _content(folder: Path) -> str:
    """Hidden entries, such as `.git`, are not part of the network."""
    return digest([(file.name, content_digest(file)) for file in sorted(folder.glob("[!.]*"))])


def _download(name: str, options: Options, *, with_code: bool) -> Path:
    """Return the snapshot's folder, which is named by its commit. One that is there already is not updated."""
    from huggingface_hub import snapshot_download

    patterns = SMALL_FILES + (["*.py"] if with_code else [])
    try:
        for weights, offline in itertools.product(("model*.safetensors", "pytorch_model*.bin"), (True, False)):
            with suppress(*([FileNotFoundError] if offline else [])):
                wanted = [*patterns, weights]
                folder = Path(
                    snapshot_download(
                        options.model, revision=options.revision, allow_patterns=wanted, local_files_only=offline
                    )
                )
                if any(folder.glob(weights)):
                    return folder
    except Exception as error:  # the hub's client raises those of its HTTP library too
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise Failed(f"{options.model} is no folder, and could not be fetched from the hub ({cause})") from None
    raise UserError(f"networks.{name}: {options.model} has no weights for PyTorch")


def _try_out(name: str, options: Options) -> dict[str, int]:
    with Workers(1) as workers:
        [(_, widths)] = workers.map(_widths, [options.model_copy(update={"gpu": False})])
    if isinstance(widths, Missing):
        raise UserError(f"networks.{name} cannot describe {options.source}: {widths}")
    return widths


def _widths(options: Options) -> dict[str, int]:
    from PIL import Image

    from earmark.features.network.running import describe

    picture = io.BytesIO()
    Image.linear_gradient("L").save(picture, "PNG")
    sample = {
        "audio": Excerpt(np.sin(np.arange(16000, dtype=np.float32)), 16000),
        "lyrics": "la la",
        "cover": picture.getvalue(),
    }
    try:
        return {part: len(values) for part, values in describe([sample[options.source]], options)[0].items()}
    except Exception as error:
        advice = " If you trust its makers, set `trust_remote_code: true`." if _has_code(options) else ""
        raise Missing(f"{' '.join(str(error).split())[:300]}{advice}") from None


def _has_code(options: Options) -> bool:
    config = Path(options.folder, "config.json")
    return not options.trust_remote_code and config.is_file() and "auto_map" in json.loads(config.read_bytes())
