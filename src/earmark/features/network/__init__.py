"""Any pretrained network of the `transformers` library: its hidden states, pooled over time, tokens or patches.

Each entry of the setting `networks` is a feature made of this module. PyTorch is imported only by a worker that has
songs to describe.
"""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from earmark._util.types import Floats
from earmark.errors import Missing
from earmark.network_settings import Network

VERSION = 1


class Options(Network):
    """`assets.prepare` fills in the last two, and pins `revision`. What is excluded does not change the numbers."""

    batch: int = Field(8, exclude=True)
    gpu: bool = Field(False, exclude=True)
    trust_remote_code: bool = Field(False, exclude=True)
    folder: str = Field("", exclude=True)
    widths: dict[str, int] = Field({})  # of each part of the vector, such as `layer3_mean`


def columns(options: Options) -> list[str]:
    """Name each unit of each pooled layer."""
    return [f"{part}{unit}" for part, width in options.widths.items() for unit in range(width)]


def extract_batch(sources: Sequence[Any], options: Options) -> list[Floats | Missing]:
    """Return each song's pooled layers, end to end."""
    from earmark.features.network.running import describe, joined

    return list(map(joined, describe(sources, options)))
