"""Table 2: the paper's models, which differ in what they group and what they generate.

All take the parameters of `GibbsModel`, and answer for an unknown id from the population.
"""

from twoway.gibbs import specification
from twoway.models.gibbs import GibbsModel


class TwoWay(GibbsModel):
    """The Two-Way Latent Grouping Model of Savia, Puolamäki and Kaski (2009), appendix A.4.

    P(r | u, d) = Σ_u* Σ_d* P(u* | u) P(d* | d) θ_R(u*, d*)_r,   P(u* | u) ∝ β_U(u*)_u θ_U(u*)

    `TwoWay()` needs no tuning and predicts as well as we know how; `TwoWay.as_published(4, 2)`
    is the paper's own. An unknown id is answered for from the population, with a warning.

    >>> import twoway
    >>> split = twoway.cold_start_split(twoway.datasets.senate(), random_state=0)
    >>> model = twoway.TwoWay(random_state=0).fit(split.train)
    >>> bool(split.evaluate(model).perplexity["either_new"] < 1.5)
    True
    """

    _specification = specification.TWO_WAY


class TwoWayNoGen(GibbsModel):
    """Two-Way NO-GEN (appendix A.3): both sides are grouped, and the pairs are taken as given.

    P(r | u, d) = Σ_u* Σ_d* β_U(u)_u* β_D(d)_d* θ_R(u*, d*)_r
    """

    _specification = specification.TWO_WAY_NO_GEN


class UserURP(GibbsModel):
    """Marlin's User Rating Profile model, by Gibbs sampling (appendix A.1): users are grouped.

    P(r | u, d) = Σ_u* β_U(u)_u* θ_R(u*, d)_r
    """

    _specification = specification.USER_URP


class UserURPGen(GibbsModel):
    """URP-GEN (appendix A.2): User URP in which the groups also generate the users.

    P(r | u, d) = Σ_u* P(u* | u) θ_R(u*, d)_r,   P(u* | u) ∝ β_U(u*)_u θ_U(u*)
    """

    _specification = specification.USER_URP_GEN


class ItemURP(GibbsModel):
    """Document URP: appendix A.1 with the roles exchanged, so that items are grouped.

    P(r | u, d) = Σ_d* β_D(d)_d* θ_R(d*, u)_r
    """

    _specification = specification.ITEM_URP


for _model in TwoWay, TwoWayNoGen, UserURP, UserURPGen, ItemURP:
    _model.__doc__ = f"{_model.__doc__}\n    {GibbsModel.__doc__}"  # for help(TwoWay)
