"""Giving features the weights and data that they declare."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, cast

from earmark.errors import Missing, UserError
from earmark.features import registry
from earmark.features.network.assets import prepare as prepare_network
from earmark.features.registry import Feature
from earmark.settings import Settings


def attach_assets(feature: Feature, settings: Settings, options: Iterable[str] | None = None) -> Feature:
    """Return the feature with its assets, or those in `options`, fetched if need be. Raises `Missing` if one is not."""
    if feature.definition.is_network:
        return replace(feature, options=prepare_network(feature.name, cast(Any, feature.options), settings))
    given = feature.option_files
    wanted = feature.assets if options is None else options
    feature = feature.with_files(**{name: feature.assets[name].fetch(given.get(name), settings) for name in wanted})
    for file in feature.data_files:
        if not file.exists():
            raise UserError(f"features.{feature.name}: there is no file at {file}")
    return feature


def prepare_features(
    names: Iterable[str], settings: Settings, unavailable: Mapping[str, Missing] = {}
) -> tuple[dict[str, Feature], dict[str, Missing]]:
    """Return the features that are ready to use, and why the others are not. The `unavailable` are not tried again."""
    ready, reasons = {}, dict(unavailable)
    for name in names:
        try:
            if name not in reasons:
                feature = registry.configure(name, settings)
                ready[name] = attach_assets(feature, settings)
        except Missing as missing:
            reasons[name] = missing
    return ready, reasons
