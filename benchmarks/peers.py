"""The peers behind twoway's own `fit`, `predict_proba` and `predict_rating`, on one thread each.

`X` is a frame with the columns user and item. Ratings are 0 and 1, or stars for `predict_rating`.
"""

import io
from contextlib import redirect_stderr
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import mmsbm
import myfm
import numba
import numpy as np
import pandas as pd
import smurff
import surprise
from lightfm import LightFM
from scipy import sparse
from scipy.special import expit, ndtr
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer, SplineTransformer


def encoded(info):
    """Splines, one-hot categories and TF-IDF, with an empty last row for an unknown id."""
    blocks = []
    for name, column in info.items():
        if name == "date":
            column = (pd.to_datetime(column) - pd.Timestamp(0)).dt.days
        if column.dtype.kind in "iuf":
            splines = SplineTransformer(12, degree=1, sparse_output=True)
            blocks.append(splines.fit_transform(column.fillna(column.median()).to_frame()))
        elif name == "title":
            blocks.append(TfidfVectorizer(min_df=3).fit_transform(column.fillna("")))
        else:
            tags = [cell if isinstance(cell, list) else [str(cell)] for cell in column]
            blocks.append(MultiLabelBinarizer(sparse_output=True).fit_transform(tags))
    matrix = sparse.csr_matrix(sparse.hstack(blocks), dtype=float)
    matrix.resize(len(info) + 1, matrix.shape[1])
    return matrix


@dataclass(kw_only=True)
class Peer:
    """Codes the ids for a peer, and keeps its probabilities at least `floor` from 0 and 1.

    The floor is tuned like any other setting, so that no peer loses by a few confident misses.
    """

    floor: float = 1e-6
    random_state: int = 0

    def fit(self, X, y, user_info=None, item_info=None):
        self.ids = [pd.Index(X[side].unique()).sort_values() for side in ("user", "item")]
        self.features = []
        if user_info is not None:
            self.ids = [user_info.index, item_info.index]
            self.features = [encoded(user_info), encoded(item_info)]
        self.shape = tuple(len(ids) + 1 for ids in self.ids)
        self._fit(*self._codes(X), np.asarray(y))
        return self

    def predict_rating(self, X):
        return self._predict(*self._codes(X))

    def predict_proba(self, X):
        p = self.predict_rating(X).clip(self.floor, 1 - self.floor)
        return np.column_stack([1 - p, p])

    def _codes(self, X):
        """An unknown id gets the spare last code, which has no ratings and so gets the prior."""
        sides = zip(self.ids, (X["user"], X["item"]), self.shape, strict=True)
        return [ids.get_indexer(column) % size for ids, column, size in sides]


@dataclass
class Smurff(Peer):
    """Bayesian probit matrix factorisation, with the Macau prior if there are features.

    `average` is "scores" or "probabilities".
    """

    rank: int = 4
    burn_in: int = 50
    samples: int = 100
    average: str = "scores"

    def _fit(self, users, items, y):
        signs = sparse.coo_matrix((2.0 * y - 1, (users, items)), self.shape)
        with TemporaryDirectory() as folder:
            session = smurff.TrainSession(
                priors=["macau" if self.features else "normal"] * 2,
                num_latent=self.rank,
                burnin=self.burn_in,
                nsamples=self.samples,
                seed=self.random_state,
                num_threads=1,
                verbose=0,
                save_freq=1,
                save_name=f"{folder}/samples.hdf5",
            )
            session.setTrain(signs, smurff.ProbitNoise(0.0))
            for side, matrix in enumerate(self.features):
                session.addSideInfo(side, matrix.tocoo())
            session.init()
            while session.step():
                pass
            self.factors = [sample.latents for sample in session.makePredictSession().samples]

    def _predict(self, users, items):
        scores = (np.einsum("nk,nk->n", U[users], V[items]) for U, V in self.factors)
        if self.average == "scores":
            return ndtr(sum(scores) / self.samples)
        return sum(map(ndtr, scores)) / self.samples


@dataclass
class MyFM(Peer):
    """A probit factorisation machine on one-hot ids: Gibbs, or variational if `samples` is 0."""

    rank: int = 2
    burn_in: int = 150
    samples: int = 250

    def _fit(self, users, items, y):
        kind = myfm.MyFMClassifier if self.samples else myfm.VariationalFMClassifier
        kept = {"n_kept_samples": self.samples} if self.samples else {}
        with redirect_stderr(io.StringIO()):  # its progress bar has no switch
            self.model = kind(self.rank, random_seed=self.random_state).fit(
                self._one_hot(users, items),
                y,
                n_iter=self.burn_in + self.samples,
                group_shapes=list(self.shape),
                **kept,
            )

    def _predict(self, users, items):
        return self.model.predict_proba(self._one_hot(users, items))

    def _one_hot(self, users, items):
        columns = np.column_stack([users, self.shape[0] + items]).ravel()
        starts = np.arange(0, len(columns) + 1, 2)
        shape = len(users), sum(self.shape)
        return sparse.csr_matrix((np.ones(len(columns)), columns, starts), shape)


@dataclass
class LogisticLightFM(Peer):
    """Logistic factors that are sums over an id's features and its own indicator."""

    rank: int = 8
    epochs: int = 20
    penalty: float = 0

    def _fit(self, users, items, y):
        matrices = (sparse.hstack([sparse.eye(m.shape[0]), m], "csr") for m in self.features)
        self.sides = dict(zip(("user_features", "item_features"), matrices, strict=True))
        self.model = LightFM(
            self.rank,
            user_alpha=self.penalty,
            item_alpha=self.penalty,
            random_state=self.random_state,
        )
        signs = sparse.coo_matrix((2.0 * y - 1, (users, items)), self.shape)
        self.model.fit(signs, epochs=self.epochs, **self.sides)

    def _predict(self, users, items):
        return expit(self.model.predict(users, items, **self.sides), dtype=float)


@dataclass
class Mmsbm(Peer):
    """The mixed-membership stochastic block model: the mean of several EM runs."""

    groups: int | tuple[int, int] = 3
    iterations: int = 30
    runs: int = 8

    def __post_init__(self):
        """Compile the kernels now, before any clock starts."""
        numba.set_num_threads(1)
        rows = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1]])
        self._run(rows).predict(rows)

    def _run(self, rows):
        groups = np.broadcast_to(self.groups, 2).tolist()
        model = mmsbm.MMSBM(*groups, self.iterations, seed=self.random_state, backend="numba")
        with redirect_stderr(io.StringIO()):
            model.fit(rows, silent=True)
            # Its own `sampling` starts a process per run, whose time our clock would miss.
            for run in range(1, self.runs):
                seed = [self.random_state, run]
                model.results.append(model.run_one_sampling(model.train, seed, 0))
        return model

    def _fit(self, users, items, y):
        self.model = self._run(np.column_stack([users, items, y]))
        self.values, self.mean = np.unique(y), y.mean()

    def _predict(self, users, items):
        known = (users < self.shape[0] - 1) & (items < self.shape[1] - 1)  # it drops the others
        expected = np.full(len(users), self.mean)
        expected[known] = self.model.predict(np.column_stack([users, items])[known]) @ self.values
        return expected


@dataclass
class SurpriseSVD(Peer):
    """Least-squares matrix factorisation with offsets, by stochastic gradient descent."""

    rank: int = 20
    epochs: int = 20
    rate: float = 0.005
    penalty: float = 0.02

    def _fit(self, users, items, y):
        frame = pd.DataFrame({"user": users, "item": items, "rating": y})
        data = surprise.Dataset.load_from_df(
            frame, surprise.Reader(rating_scale=(y.min(), y.max()))
        )
        self.model = surprise.SVD(
            n_factors=self.rank,
            n_epochs=self.epochs,
            lr_all=self.rate,
            reg_all=self.penalty,
            random_state=self.random_state,
        ).fit(data.build_full_trainset())

    def _predict(self, users, items):
        pairs = zip(users.tolist(), items.tolist(), strict=True)
        return np.array([self.model.predict(user, item).est for user, item in pairs], dtype=float)
