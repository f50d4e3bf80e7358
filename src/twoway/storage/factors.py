"""How the factor model is stored, alone or as the logistic part of a blend."""

from typing import Any, NamedTuple

import numpy as np

from twoway.factors.encoding import Encoding
from twoway.factors.features import Feature
from twoway.factors.offsets import OffsetModel, OffsetModels
from twoway.factors.posterior import Factors, Layer, Mixtures, Side, Traits
from twoway.reference.moments import Groups, moments_of, pack
from twoway.reference.notation import Array
from twoway.storage.layout import Entries, Layout

MIXTURES = Layout(
    Mixtures,
    {
        "firsts": ("firsts", "id"),
        "sizes": ("sizes", "id"),
        "counts": ("counts", "id"),
        "pending": ("pending", "id"),
        "weights": ("weights", "component"),
        "moments": ("moments", "component entry"),
    },
)
LAYERS = Layout(Layer, {"ids": ("ids", "id"), "mixtures": ("mixtures", MIXTURES)}, repeated=True)
GROUPS = Layout(
    Groups,
    {
        "weights": ("weights", "group"),
        "means": ("means", "group dimension"),
        "covariances": ("covariances", "group dimension dimension"),
    },
)
ENCODING = Layout(
    Encoding,
    {
        "kind": ("kind", ""),
        "landmarks": ("landmarks", "landmark"),
        "terms": ("terms", "term"),
        "scales": ("scales", "term"),
    },
)
FEATURES = Layout(
    Feature,
    {
        "encoding": ("encoding", ENCODING),
        "slopes": ("slopes", "term axis"),
        "intercept": ("intercept", "axis"),
        "gain": ("gain", ""),
    },
    repeated=True,
)
TRAITS = Layout(
    Traits,
    {
        "marks": ("marks", "other_id axis"),
        "mark_variances": ("mark_variances", "axis"),
        "variance": ("variance", ""),
        "features": ("features", FEATURES),
        "described": ("described", "id value_and_noise axis"),
    },
)
SIDE = Layout(
    Side,
    {
        "fitted": ("fitted", MIXTURES),
        "folded_in": ("layers", LAYERS),
        "groups": ("groups", GROUPS),
        "traits": ("traits", TRAITS),
        "metric": ("metric", "dimension dimension"),
    },
)
FACTORS = Layout(
    Factors,
    {
        "users": ("users", SIDE),
        "items": ("items", SIDE),
        "cuts": ("cuts", "cut"),
        "levels": ("levels", "class"),
        "history": ("history", "round"),
    },
)


class Blend(NamedTuple):
    weight: Array  # one number
    factors: Factors


def _blend_from_version1(entries: Entries, parameters: dict[str, Any]) -> None:
    """Format 1 had a point for each id, with the offset last, under one Gaussian prior."""
    if "fitted.logistic.cuts" not in entries:
        return
    sides = []
    for side, other in ("users", "items"), ("items", "users"):
        points, others = (
            np.roll(entries[f"fitted.logistic.{s}.means"], 1, 1) for s in (side, other)
        )
        covariance = np.linalg.inv(np.roll(entries[f"fitted.logistic.{side}.precision"], 1, (0, 1)))
        sides.append(_side(points, covariance, others, entries[f"fitted.{side}.habits.counts"]))
    scale = entries["fitted.logistic.cuts"], entries["fitted.logistic.levels"]
    blend = Blend(
        entries["fitted.logistic_weight"], Factors(sides[0], sides[1], *scale, np.empty(0))
    )
    entries.update(BLEND.write(blend, "blend"))


def _side(points: Array, covariance: Array, others: Array, counts: Array) -> Side:
    ones = np.ones(len(points), int)
    fitted = Mixtures.in_order((ones, ones.astype(np.float32), pack(moments_of(points))), counts)
    # The one trait, the log count, is unrelated to the vector.
    with_count = np.pad(covariance, (0, 1)) + np.diag(np.append(0 * points[-1], [1.0]))
    groups = Groups(np.ones(1), np.append(points[-1], [0.0])[None], with_count[None])
    no_traits = Traits(np.empty((1, 0)), np.empty(0), np.array(1.0), (), np.empty((1, 2, 0)))
    z = np.column_stack([np.ones(len(others)), others[:, 1:]])
    metric = np.linalg.cholesky(z.T @ z / len(z) + 1e-6 * np.eye(len(covariance)))
    return Side(fitted, groups, no_traits, metric)


def _offsets_from_version1(entries: Entries, parameters: dict[str, Any]) -> None:
    """Format 1 had one model, and no variances."""
    users, items = (
        np.pad(entries[f"fitted.{s}.means"], ((0, 0), (0, 1))) for s in ("users", "items")
    )
    model = OffsetModel(
        users.astype(float), items, entries["fitted.cuts"], entries["fitted.levels"]
    )
    entries.update(OFFSETS.write(OffsetModels((model,)), "fitted"))


BLEND = Layout(
    Blend,
    {"weight": ("weight", ""), "factors": ("factors", FACTORS)},
    optional=True,
    from_version1=_blend_from_version1,
)
OFFSET_MODELS = Layout(
    OffsetModel,
    {
        "users": ("users", "id mean_and_variance"),
        "items": ("items", "id mean_and_variance"),
        "cuts": ("cuts", "cut"),
        "levels": ("levels", "class"),
    },
    repeated=True,
)
OFFSETS = Layout(
    OffsetModels, {"models": ("models", OFFSET_MODELS)}, from_version1=_offsets_from_version1
)
