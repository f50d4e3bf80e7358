"""Which items to ask a user about."""

from typing import Any

import pandas as pd

from twoway.beyond import questions
from twoway.checks import check_count
from twoway.models.rating_model import RatingModel, as_triplets
from twoway.ratings.ids import locate
from twoway.ratings.scales import listed
from twoway.reference.notation import Array


class AsksQuestions(RatingModel):
    """A rating model that can tell which answers would teach it most."""

    def _hypotheses(self, side: str, code: int, others: Array) -> tuple[Array, Array]:
        """What this "user" or "item" may be like, given its ratings. The code -1 is a stranger.

        Returns a few hundred hypotheses' posterior weights [h], and under each the probabilities
        of its ratings with these ids of the other side, [other, r, h].
        """
        raise NotImplementedError

    def next_questions(self, user: Any, n: int = 3, *, skip: Any = None) -> pd.DataFrame:
        """The `n` items whose ratings would tell most about a user, who may be unknown.

        They are chosen as a set: `information` is what each adds to those above it, in bits about
        her rating of a typical item. `skip` lists items not to ask, such as those she has not seen.
        """
        check_count("n", n)
        if pd.api.types.is_list_like(user):
            raise ValueError(f"user must be one id, not {user!r}.")
        (code,) = locate(self.ratings_.user_ids, [user])
        if code >= 0 and not len(self.ratings_):
            raise ValueError("This model was saved without its ratings, so hers are not known.")
        skipped = locate(self.ratings_.item_ids, listed(skip))
        items, bits = questions.choose(self._fitted, as_triplets(self.ratings_), code, n, skipped)
        return pd.DataFrame({"item": self.ratings_.item_ids[items], "information": bits})
