"""Step 1's cuts between the levels, and the sample of ratings on which the fit is watched."""

from types import ModuleType

import numpy as np
from scipy.special import logit

from twoway.factors.vectors import Vectors
from twoway.reference.notation import Array, Triplets
from twoway.reference.two_way_factors import at_least, edges_of, kappa

N_WATCHED = 20_000  # ratings, at even steps, to which the cuts are matched


class Scale:
    def __init__(self, data: Triplets, levels: Array) -> None:
        n_watched = N_WATCHED if len(levels) > 2 else N_WATCHED // 4  # one cut needs no matching
        some = slice(None, None, len(data) // n_watched + 1)
        self.users, self.items = data.u[some].astype(np.int64), data.d[some].astype(np.int64)
        self.seen = levels[data.r[some]]
        by_class = np.bincount(data.r, minlength=len(levels))
        counts = np.bincount(levels, by_class) + 0.5  # a level may be unused
        self.shares = counts[::-1].cumsum()[-2::-1] / counts.sum()  # of ratings above each cut
        self.cuts = -logit(self.shares)
        self.history: list[float] = []

    def update(self, users: Vectors, items: Vectors, steps: ModuleType) -> None:
        """A Newton step towards the cuts that predict each level as often as it occurs."""
        edges = edges_of(self.cuts).astype(np.float32)

        def watch(part: slice) -> tuple[Array, Array, Array]:
            pairs, seen = (self.users[part], self.items[part]), self.seen[part]
            m, s2 = steps.pair_log_odds(users.moments, items.moments, *pairs, users.size)
            return m, s2, at_least(m, s2, edges[seen]) - at_least(m, s2, edges[seen + 1])

        parts = users.workers.in_chunks(watch, len(self.seen))
        m, s2, chances = map(np.concatenate, zip(*parts, strict=True))
        self.history.append(np.log(chances + 1e-12).mean(dtype=float))
        if len(self.cuts) > 1:  # a shift of all the cuts is the offsets' business
            some = slice(None, None, len(self.cuts) // 10 + 1)
            above = at_least(m[some], s2[some], edges[1:-1, None])
            slopes = (above * (1 - above)) @ kappa(s2[some]) / above.shape[1] + 1e-6
            step = ((above.mean(axis=1) - self.shares) / slopes).clip(-1, 1)
            self.cuts = np.sort(self.cuts + step - step.mean())
