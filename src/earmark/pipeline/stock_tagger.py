"""Tagging loose files with the stock tags."""

from earmark.audio.decode import Span
from earmark.corpus.tags import Labels, Tag
from earmark.errors import UserError
from earmark.features.assets import prepare_features
from earmark.features.registry import Feature
from earmark.labels.standings import Standings
from earmark.learning.base import Blocks, Prediction
from earmark.pipeline.tagger import FileTagger
from earmark.search import stock
from earmark.settings import Settings


class StockTagger(FileTagger):
    """Gives the stock tags. `notes` say if a network is not at hand, so that some tags cannot be given."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._features, unavailable = prepare_features(stock.NETWORKS, settings)
        if not self._features:
            raise UserError(f"there are no stock tags without musicnn: {unavailable['musicnn']}")
        self.notes = [f"{name} is left out: {why}" for name, why in unavailable.items()]

    @property
    def labels(self) -> Labels:
        return stock.LABELS

    @property
    def excerpt(self) -> Span:
        return self.settings.excerpt if "excerpt" in self.settings.model_fields_set else "spread"

    @property
    def features(self) -> dict[str, Feature]:
        return self._features

    def current_tags(self, standings: Standings) -> list[Tag | None]:
        return list(map(standings.current, stock.TAGS))

    def predict(self, blocks: Blocks, songs: int) -> Prediction:
        return stock.predict_stock(stock.network_logits(blocks, songs))
