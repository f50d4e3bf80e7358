"""Table 2: the paper's models, which differ in what they group and what they generate.

All take the same parameters, and answer for an unknown id from the population.
"""

from twoway.gibbs import specification
from twoway.models.blend import Blended


class TwoWay(Blended):
    """The Two-Way Latent Grouping Model of Savia, Puolamäki and Kaski (2009), appendix A.4.

    P(r | u, d) = Σ_u* Σ_d* P(u* | u) P(d* | d) θ_R(u*, d*)_r,   P(u* | u) ∝ β_U(u*)_u θ_U(u*)

    `TwoWay()` needs no tuning, and `TwoWay.as_published()` runs it as the paper does. An unknown id
    is answered for from the population, with a warning.

    {parameters}

    Examples
    --------
    >>> import twoway
    >>> split = twoway.cold_start_split(twoway.datasets.senate(), random_state=0)
    >>> model = twoway.TwoWay(random_state=0).fit(split.train)
    >>> bool(split.evaluate(model).perplexity["either_new"] < 1.5)
    True
    """

    _specification = specification.TWO_WAY


class TwoWayNoGen(Blended):
    """Two-Way NO-GEN (appendix A.3): both sides are grouped, and the pairs are taken as given.

    P(r | u, d) = Σ_u* Σ_d* β_U(u)_u* β_D(d)_d* θ_R(u*, d*)_r

    {parameters}

    Examples
    --------
    >>> import twoway
    >>> twoway.TwoWayNoGen(3, 2, random_state=0).fit(twoway.datasets.house()).n_groups_
    {'n_user_groups': 3, 'n_item_groups': 2}
    """

    _specification = specification.TWO_WAY_NO_GEN


class UserURP(Blended):
    """Marlin's User Rating Profile model, by Gibbs sampling (appendix A.1): users are grouped.

    P(r | u, d) = Σ_u* β_U(u)_u* θ_R(u*, d)_r

    {parameters}

    Examples
    --------
    >>> import twoway
    >>> twoway.UserURP(3, random_state=0).fit(twoway.datasets.house()).n_groups_
    {'n_user_groups': 3}
    """

    _specification = specification.USER_URP


class UserURPGen(Blended):
    """URP-GEN (appendix A.2): User URP in which the groups also generate the users.

    P(r | u, d) = Σ_u* P(u* | u) θ_R(u*, d)_r,   P(u* | u) ∝ β_U(u*)_u θ_U(u*)

    {parameters}

    Examples
    --------
    >>> import twoway
    >>> twoway.UserURPGen(3, random_state=0).fit(twoway.datasets.house()).n_groups_
    {'n_user_groups': 3}
    """

    _specification = specification.USER_URP_GEN


class ItemURP(Blended):
    """Document URP: appendix A.1 with the roles exchanged, so that items are grouped.

    P(r | u, d) = Σ_d* β_D(d)_d* θ_R(d*, u)_r

    {parameters}

    Examples
    --------
    >>> import twoway
    >>> twoway.ItemURP(n_item_groups=3, random_state=0).fit(twoway.datasets.house()).n_groups_
    {'n_item_groups': 3}
    """

    _specification = specification.ITEM_URP
