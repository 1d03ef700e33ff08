"""The `networks` settings. They are not in `settings/`, as this path counts in the digest of every network."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from earmark.options import BaseOptions

READY: dict[str, dict[str, Any]] = {
    "clap": {"model": "laion/larger_clap_music_and_speech", "pooling": "output"},
    "mert": {"model": "m-a-p/MERT-v1-95M", "pooling": "mean", "window_seconds": 5},
    "ast": {"model": "MIT/ast-finetuned-audioset-10-10-0.4593", "pooling": "mean"},
}
DEFAULTS = {
    "audio": {"layers": "all", "pooling": "mean_std"},
    "lyrics": {"layers": "last", "pooling": "mean"},
    "cover": {"layers": "last", "pooling": "first"},
}


class Network(BaseOptions):
    """A pretrained network of the `transformers` library, as a feature."""

    model: str = Field(description="A model on the Hugging Face hub, a folder, or `clap`, `mert` or `ast`.")
    source: Literal["audio", "lyrics", "cover"] = Field("audio", description="What the network is given.")
    revision: str | None = Field(None, description="A commit, tag or branch on the hub.")
    layers: Literal["all", "last"] | list[int] = Field("all", description="Which hidden states; 0 is the input's.")
    pooling: Literal["mean", "mean_std", "first", "output"] = Field("mean_std", description="Over time or tokens.")
    window_seconds: float | None = Field(None, ge=0.5, le=600, description="Audio at a time; the network's own length.")
    batch: int = Field(8, ge=1, le=4096, description="Windows, texts or pictures at a time.")
    gpu: bool = Field(False, description="Run on a GPU, and ask a cluster for one.")
    trust_remote_code: bool = Field(False, description="Run Python code that comes with the model.")

    def local_folder(self) -> Path | None:
        """Return the folder that `model` names, if there is one."""
        path = Path(self.model).expanduser()
        return path.absolute() if self.model and path.is_dir() else None

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        """A bare name is the model, and what is not given suits the ready entry, or else the source."""
        given = dict(given) if isinstance(given, dict | BaseOptions) else {"model": str(given)}
        ready = READY.get(str(given.get("model")), {})
        named = {"model": ready["model"]} if ready else {}
        return DEFAULTS.get(str(given.get("source", "audio")), {}) | ready | given | named

    @field_validator("layers", mode="before")
    @classmethod
    def _one_layer(cls, layers: Any) -> Any:
        return [layers] if str(layers).lstrip("-").isdecimal() else layers
