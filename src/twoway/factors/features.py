"""What an id's features predict of its vector: ridge regressions that are judged out of fold.

The columns take turns, the narrowest first, and each fits what those before it left. One that
does not clearly help on the ids that it has not seen is dropped, so noise costs nothing.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from twoway.factors.encoding import Encoding
from twoway.reference.notation import Array

N_FOLDS = 8
PENALTIES = 30, 10, 3, 1  # in ids; they are tried in turn while they help
SIGNIFICANT = 2  # standard errors that a column must gain
HALF_WEIGHT = 20  # an id with this many ratings counts half


class Feature(NamedTuple):
    encoding: Encoding
    slopes: Array  # [term, axis]
    intercept: Array  # [axis]: for the ids that have a value
    gain: Array  # one number: the share of the vectors' variance that it explains, out of fold

    def predict(self, rows: csr_array) -> Array:
        return rows @ self.slopes + _has_value(rows)[:, None] * self.intercept


def fit_features(
    info: pd.DataFrame, targets: Array, counts: Array, rng: Generator
) -> tuple[tuple[Feature, ...], Array]:
    """A `Feature` for each column, and `describe` for these ids, each from the other folds."""
    weights = (counts / (counts + HALF_WEIGHT)).astype(np.float32)
    weights /= weights.mean()
    fold = rng.permutation(len(info)) % N_FOLDS
    own_fold = np.arange(len(info)), fold
    training = weights[:, None, None] * (fold[:, None] != np.arange(N_FOLDS))[:, :, None]
    targets = (targets - weights @ targets / len(weights)).astype(np.float32)
    left = targets[:, None].repeat(N_FOLDS, axis=1)  # [id, fold, axis]: what is still to explain
    total = weights @ np.sum(targets**2, axis=1) + 1e-12

    encoded = [Encoding.learn(column) for _, column in info.items()]
    features = {}
    for at in np.argsort([len(encoding.terms) for encoding, _ in encoded], kind="stable"):
        encoding, rows = encoded[at]
        slopes, intercepts, fitted = _best_ridges(rows, left, training, weights, own_fold)
        gains = weights * np.sum(left[own_fold] ** 2 - (left - fitted)[own_fold] ** 2, axis=1)
        if gains.sum() > SIGNIFICANT * gains.std() * np.sqrt(len(gains)):
            left -= fitted
            gain = np.array(gains.sum() / total)
            features[at] = Feature(encoding, slopes.mean(axis=1), intercepts.mean(axis=0), gain)
        else:
            unused = encoding._replace(terms=encoding.terms[:0], scales=encoding.scales[:0])
            features[at] = Feature(unused, slopes[:0, 0], 0 * intercepts[0], np.array(0.0))
    found = tuple(features[at] for at in range(len(encoded)))
    if not any(feature.gain for feature in found):
        return found, np.empty((len(info), 2, 0), np.float32)
    has_values = [_has_value(rows) for _, rows in encoded]
    return found, _with_noise(targets - left[own_fold], found, has_values)


def describe(features: tuple[Feature, ...], info: pd.DataFrame) -> Array:
    """[id, 2, axis]: what each id's features predict, and the noise that its gaps add to that."""
    useful = [(f, column) for f, (_, column) in zip(features, info.items(), strict=True) if f.gain]
    if not useful:
        return np.empty((len(info), 2, 0), np.float32)
    kept = tuple(feature for feature, _ in useful)
    rows = [feature.encoding.apply(column) for feature, column in useful]
    predicted = np.sum(list(map(Feature.predict, kept, rows)), axis=0)
    return _with_noise(predicted, kept, list(map(_has_value, rows)))


def _with_noise(predicted: Array, features: tuple[Feature, ...], has_values: list[Array]) -> Array:
    """The noise, in units of the vectors' variance, has no bound as features go missing."""
    gains = np.array([feature.gain for feature in features])
    present, missing = gains @ np.array(has_values), gains @ ~np.array(has_values)
    noise = np.full(len(predicted), np.inf)
    np.divide(missing * gains.sum(), present, noise, where=present > 0)
    return np.stack(np.broadcast_arrays(predicted, noise[:, None]), axis=1, dtype=np.float32)


def _has_value(rows: csr_array) -> Array:
    return np.diff(rows.indptr) > 0


def _best_ridges(
    rows: csr_array, targets: Array, training: Array, weights: Array, own_fold: tuple[Array, Array]
) -> tuple[Array, Array, Array]:
    """Each fold's slopes, intercepts and predictions, with the best penalty for each axis."""
    n_ids, n_terms = rows.shape
    has_value = _has_value(rows).astype(np.float32)
    training = training * has_value[:, None, None]
    centre = (weights @ rows / max(weights @ has_value, 1)).astype(np.float32)
    columns, flat = rows.T.tocsr(), (n_terms, targets[0].size)

    def forward(slopes: Array) -> Array:  # by the centred rows, which would be dense if formed
        slopes = slopes.reshape(flat)
        return (rows @ slopes - centre @ slopes).reshape(targets.shape)

    def backward(values: Array) -> Array:
        values = (values * training).reshape(n_ids, -1)
        return (columns @ values - np.outer(centre, values.sum(axis=0))).ravel()

    best = np.zeros((n_terms, *targets.shape[1:]), np.float32)
    least = weights @ targets[own_fold] ** 2
    slopes, pull = best.ravel().copy(), backward(targets)
    diagonal = (weights @ rows.power(2)).repeat(flat[1])
    for penalty in PENALTIES if n_terms else ():
        normal, jacobi = (
            LinearOperator((slopes.size,) * 2, product, dtype=np.float32)
            for product in (
                lambda x, penalty=penalty: backward(forward(x)) + penalty * x,
                lambda x, penalty=penalty: x / (diagonal + penalty),
            )
        )
        slopes, _ = cg(normal, pull, slopes, rtol=0.01, maxiter=30, M=jacobi)
        errors = weights @ (targets[own_fold] - has_value[:, None] * forward(slopes)[own_fold]) ** 2
        if not (errors < least).any():
            break
        best = np.where(errors < least, slopes.reshape(best.shape), best)
        least = np.minimum(errors, least)
    return best, -np.tensordot(centre, best, 1), has_value[:, None, None] * forward(best)
