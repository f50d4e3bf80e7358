import io
import pickle
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.exceptions import NotFittedError

import twoway
from twoway import Ratings, plot

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
matplotlib.use("agg")

SHORT = {"n_chains": 2, "n_burn_in": 12, "n_samples": 12, "random_state": 0}
ODD = ["$x$", r"$\nope$", "_first", "<b>"]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def blocks():
    """Even users like even items and odd users odd ones, so the ids' order hides two blocks."""
    ratings = Ratings.from_matrix(np.add.outer(range(20), range(1, 31)) % 2)
    return replace(ratings, user_info=pd.DataFrame({"party": ["even", "odd"] * 10}))


@pytest.fixture(scope="module")
def model(blocks):
    return twoway.TwoWay(2, 2, tempering=0.9, **SHORT).fit(blocks)


@pytest.fixture(scope="module")
def comparison(blocks):
    models = {ODD[0]: twoway.UserFrequency(), ODD[2]: twoway.ItemFrequency()}
    return twoway.compare(models, blocks, n_repeats=2, random_state=0)


@pytest.fixture(scope="module")
def line():
    return twoway.TwoWayFactors(n_factors=1, random_state=0).fit(twoway.datasets.senate())


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def drawn(ax):
    """The SVG of the figure, in which text that stays text stands as it is."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file := io.StringIO(), format="svg")
    return file.getvalue().replace("&lt;", "<").replace("&gt;", ">")


@pytest.mark.parametrize("name", plot.__all__)
def test_each_plot_is_labelled_and_returns_its_axes(name, model, comparison, blocks, line, ax):
    special = {
        "positions": (line,),
        "calibration": (model, blocks),
        "scenarios": (comparison,),
        "known_ratings": ({3: comparison},),
    }
    draw, arguments, before = getattr(plot, name), special.get(name, (model,)), plt.get_fignums()
    assert draw(*arguments, ax=ax) is ax
    assert plt.get_fignums() == before
    own = draw(*arguments)
    assert own.get_xlabel() in drawn(own)
    assert own.get_xlabel() and own.get_ylabel()
    plt.close(own.figure)


@pytest.mark.parametrize(
    "estimator",
    [
        twoway.TwoWay(2, 2, **SHORT),
        twoway.UserURP(2, **SHORT),
        twoway.ItemURP(n_item_groups=2, **SHORT),
        twoway.VariationalURP(2, random_state=0),
        twoway.TwoWayFactors(random_state=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_the_sorted_matrix_and_the_table_show_the_blocks(estimator, blocks):
    model = estimator.fit(blocks)
    picture = plot.rating_matrix(model, ax=Figure().subplots()).images[0].get_array()
    assert picture.shape == (20, 30)
    assert np.diff(picture, axis=0).any(axis=1).sum() == np.diff(picture).any(axis=0).sum() == 1
    table = plot.rating_table(model, ax=Figure().subplots()).images[0].get_array()
    assert sorted(table.ravel()) == sorted(model.rating_table_.to_numpy().ravel())
    assert plot.convergence(model, ax=Figure().subplots()).lines


def test_the_tables_cells_stand_under_their_own_labels(model, ax):
    plot.rating_table(model, ax=ax)
    rows, columns = ([int(t.get_text()) for t in a.get_ticklabels()] for a in (ax.yaxis, ax.xaxis))
    np.testing.assert_array_equal(ax.images[0].get_array(), model.rating_table_.loc[rows, columns])


def test_a_huge_sparse_matrix_is_never_built(ax):
    ids = np.arange(50_000)
    model = twoway.Popularity().fit(np.c_[ids, ids])
    picture = plot.rating_matrix(model, ax=ax).images[0].get_array()
    assert picture.size < len(ids)
    assert np.array_equal(~picture.mask, np.eye(len(picture)))


def test_memberships_are_averaged_by_label(model, ax):
    plot.memberships(model, "party", ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["even (10)", "odd (10)"]
    np.testing.assert_allclose(ax.images[0].get_array()[1], model.user_groups_[1::2].mean())


def test_labels_find_their_ids_in_any_spelling(model, ax):
    plot.memberships(model, {"3": "mine", 5.0: "mine", 99: "nobody's"}, side="item", ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["mine (2)", "unlabelled (28)"]


def test_the_map_parts_the_parties_by_place_colour_and_marker(model, ax):
    even, odd = plot.user_map(model, "party", ax=ax).collections
    assert (np.outer(even.get_offsets()[:, 0], odd.get_offsets()[:, 0]) < 0).all()
    assert not np.array_equal(even.get_facecolor(), odd.get_facecolor())
    assert len(even.get_paths()[0]) != len(odd.get_paths()[0])


def test_rare_labels_are_pooled(model, ax):
    labels = legend_of(plot.user_map(model, {n: n for n in range(20)}, ax=ax))
    assert (len(labels), labels[-1]) == (7, "others")
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == 20


def test_convergence_shows_the_record_and_its_phases(model, ax):
    plot.convergence(model, ax=ax)
    shown = np.concatenate([line.get_ydata() for line in ax.lines])
    np.testing.assert_array_equal(shown, model.convergence_.hellinger)
    assert legend_of(ax) == ["tempered burn-in", "burn-in"]
    assert len(plot.convergence(model, "log_likelihood", ax=Figure().subplots()).lines) == 2


def test_calibration_is_of_the_better_value(ax):
    pairs = [(user, "x") for user in range(4)]
    model = twoway.ItemFrequency().fit(pairs, ["aye", "aye", "aye", "no"])
    test = Ratings.from_arrays(*zip(*pairs, strict=True), ["aye", "no", "no", "no"])
    assert plot.calibration(model, test, ax=ax).lines[1].get_xydata().tolist() == [[0.75, 0.25]]


def test_scores_are_drawn_as_they_are(comparison, ax):
    plot.scenarios(comparison, "accuracy", ax=ax)
    np.testing.assert_array_equal(
        [line.get_ydata() for line in ax.lines], comparison.mean("accuracy")
    )
    assert "higher is better" in ax.get_ylabel()
    scores = {k: {"m": pd.DataFrame({"perplexity": {"new_user": 1 + 1 / k}})} for k in (20, 1)}
    line = plot.known_ratings(scores, ax=Figure().subplots()).lines[0]
    assert line.get_xydata().tolist() == [[1, 2], [20, 1.05]]


def test_users_text_stays_text(comparison):
    rows = [
        (user, item, ODD[(u + i) % 2]) for u, user in enumerate(ODD) for i, item in enumerate(ODD)
    ]
    model = twoway.UserURP(2, **SHORT).fit(Ratings.from_frame(rows))
    for draw, arguments, texts in [
        (plot.rating_matrix, {}, ODD[:2]),
        (plot.rating_table, {}, ODD),
        (plot.memberships, {}, ODD),
        (plot.user_map, {"by": dict(zip(ODD, ODD, strict=True))}, ODD),
        (plot.user_map, {"annotate": ODD}, ODD),
    ]:
        svg = drawn(draw(model, **arguments, ax=Figure().subplots()))
        assert all(f">{text}</text>" in svg for text in texts)
    svg = drawn(plot.scenarios(comparison, ax=Figure().subplots()))
    assert ">$x$</text>" in svg and ">_first</text>" in svg


@pytest.mark.parametrize("name", ["rating_matrix", "memberships", "user_map", "convergence"])
def test_selections_and_a_single_user_can_be_drawn(name, blocks):
    alone = twoway.TwoWay(**SHORT | {"n_chains": 1}).fit([("a", "x", 1), ("a", "y", 0)])
    mixture = twoway.IterativeMixture(2, random_state=0).fit(blocks.take(blocks.values == 1).pairs)
    for model in alone, mixture:
        assert getattr(plot, name)(model, ax=Figure().subplots()).has_data()


def test_what_cannot_be_drawn_says_why(model, blocks, comparison):
    baseline, before = twoway.Naive().fit(blocks), plt.get_fignums()
    for draw, cause in [
        (lambda: plot.memberships(model, "state"), r"\['party'\]"),
        (lambda: plot.memberships(model, {"nobody": 1}), "none of the model's users"),
        (lambda: plot.memberships(baseline), "Naive does not group users"),
        (lambda: plot.rating_table(baseline), "Naive has no groups"),
        (lambda: plot.positions(model), "Fit a TwoWayFactors"),
        (lambda: plot.rating_table(model, of=1), "of= is for"),
        (lambda: plot.rating_matrix(baseline, latent=True), "no latent_groups"),
        (lambda: plot.convergence(baseline), "no record"),
        (lambda: plot.convergence(model, "typo"), "trace must be"),
        (lambda: plot.user_map(model, annotate="nobody"), "'nobody', who is unknown"),
        (lambda: plot.known_ratings({3: comparison}, "typo"), "scenario must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            draw()
    with pytest.raises(NotFittedError):
        plot.memberships(twoway.TwoWay())
    assert plt.get_fignums() == before


@pytest.mark.parametrize("n_left", [7, 12])
def test_the_two_large_parties_keep_their_colours_whichever_leads(model, ax, n_left):
    parties = ["left"] * n_left + ["right"] * (19 - n_left) + ["centre"]
    plot.user_map(model, dict(enumerate(parties)), ax=ax)
    assert legend_of(ax) == ["left", "right", "centre"]


def test_a_name_given_for_an_id_is_answered_with_the_id(blocks):
    names = pd.DataFrame({"name": ["OAK, Al", "ASH, Zoë"]}, index=[3, 7])
    model = twoway.Offsets().fit(replace(blocks, user_info=names))
    for ask in model.similar_users, lambda name: plot.user_map(model, annotate=name):
        with pytest.raises(ValueError, match=r"Give the id: 7 for 'ASH, Zoë'\."):
            ask("Ash")


def texts_drawn(figure):
    """Each text that drawing the figure shows, with its box."""
    found, draw = {}, Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text() and text.figure is figure:
            found[text] = Text.get_window_extent(text, renderer)  # without an annotation's line
        draw(text, renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.savefig(io.BytesIO(), format="raw")
    return [(text.get_text(), box) for text, box in found.items()]


def clashes(figure):
    texts, page = texts_drawn(figure), figure.bbox.padded(1)
    cut = [text for text, box in texts if not all(page.contains(*c) for c in box.corners())]
    pairs = combinations(texts, 2)
    return cut + [(a, b) for (a, one), (b, other) in pairs if one.padded(-0.5).overlaps(other)]


@pytest.fixture(scope="module")
def senate():
    return twoway.TwoWay(12, 12, **SHORT).fit(twoway.datasets.senate())


PAPERS_MODELS = [
    *["Two-Way", "Two-Way NO-GEN", "User URP", "User URP-GEN", "Variational URP", "Document URP"],
    *["User Frequency", "Document Frequency"],
]
SCORES = pd.DataFrame(
    np.random.default_rng(0).uniform(1.3, 2, (8, 4)),
    PAPERS_MODELS,
    ["new_item", "new_user", "either_new", "both_new"],
)
CROWD = ["Kennedy", "Daschle", "Boxer", "Wellstone", "Feingold", "Reid", "Helms", "Lott", "Snowe"]
CROWDED = {
    "map": lambda model, ax: plot.user_map(model, "party", annotate=CROWD, ax=ax),
    "matrix": lambda model, ax: plot.rating_matrix(model, latent=True, ax=ax),
    "table": lambda model, ax: plot.rating_table(model, latent=True, ax=ax),
    "memberships": lambda model, ax: plot.memberships(model, "state", latent=True, ax=ax),
    "traces": lambda model, ax: plot.convergence(model, "log_likelihood", ax=ax),
    "scenarios": lambda _, ax: plot.scenarios(SCORES, errors=SCORES / 50, ax=ax),
    "known": lambda _, ax: plot.known_ratings(SCORES[:4].T.set_axis([1, 2, 100, 101]), ax=ax),
}


@pytest.mark.parametrize("name", CROWDED)
def test_no_text_overlaps_or_is_cut_off_in_a_journals_column(name, senate):
    small = Figure((3.4, 2.8), layout="constrained")
    CROWDED[name](senate, small.subplots())
    assert not clashes(small)
    large = Figure((7, 4.8), layout="constrained")
    CROWDED[name](senate, large.subplots())
    assert not clashes(large)
    shrunk = pickle.loads(pickle.dumps(large))
    shrunk.set_size_inches(3.4, 2.8)
    assert not clashes(shrunk)
    if name == "map":
        assert {*CROWD} <= {text for text, _ in texts_drawn(shrunk)}


@pytest.mark.parametrize("n_names", [3, 25, 102])
def test_names_that_do_not_fit_are_left_out_and_never_overlap(n_names, senate):
    figure, info = Figure((3.4, 2.8), layout="constrained"), senate.ratings_.user_info
    names = info.sort_values("party").index[:n_names]
    plot.user_map(senate, "party", annotate=names, ax=figure.subplots())
    assert not clashes(figure)
    assert sum(text.get_visible() for text in figure.axes[0].texts) >= min(n_names, 25)


def test_overlapping_text_would_be_noticed(ax):
    ax.text(0.5, 0.5, "one")
    ax.annotate("other", (0.5, 0.5))
    assert ("one", "other") in clashes(ax.figure)


def test_plots_can_share_a_grid_whose_inner_axes_are_bare():
    figure = Figure((7, 5), layout="constrained")
    for ax in figure.subplots(2, 2, sharex=True).flat:
        plot.known_ratings(SCORES[:3].T.reset_index(drop=True), ax=ax).label_outer()
    figure.set_size_inches(7.5, 5)
    assert not clashes(figure)


def test_a_users_own_legend_stays(ax):
    plot.scenarios(SCORES, ax=ax)
    own = ax.legend(ax.lines[:1], ["mine"])
    ax.figure.set_size_inches(3, 3)
    ax.figure.draw_without_rendering()
    assert ax.get_legend() is own


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("fonts", ["none", "path"])
def test_control_characters_leave_an_svg_valid(fonts):
    odd = ["a\x01", "b\x1b[0m", "c\x08--", "d\uffff"]
    rows = [(u, d, odd[(m + n) % 3]) for m, u in enumerate(odd) for n, d in enumerate(odd)]
    model = twoway.UserURP(2, **SHORT).fit(Ratings.from_frame(rows))
    factors = twoway.TwoWayFactors(n_factors=1).fit(Ratings.from_frame(rows, order=odd))
    by, scores = pd.Series(odd, odd, name=odd[0]), pd.DataFrame(1.5, odd, odd)
    for draw in [
        lambda ax: plot.rating_matrix(model, ax=ax),
        lambda ax: plot.rating_table(model, ax=ax),
        lambda ax: plot.rating_table(model, of=odd[0], ax=ax),
        lambda ax: plot.memberships(model, ax=ax),
        lambda ax: plot.memberships(model, by, ax=ax),
        lambda ax: plot.user_map(model, by, annotate=odd, ax=ax),
        lambda ax: plot.positions(factors, by, ax=ax),
        lambda ax: plot.positions(factors, side="item", annotate=odd, ax=ax),
        lambda ax: plot.rating_matrix(factors, ax=ax),
        lambda ax: plot.calibration({odd[0]: model}, model.ratings_, ax=ax),
        lambda ax: plot.scenarios(scores, odd[0], ax=ax),
        lambda ax: plot.known_ratings(scores.reset_index(drop=True), measure=odd[0], ax=ax),
    ]:
        with matplotlib.rc_context({"svg.fonttype": fonts}):
            draw(Figure().subplots()).figure.savefig(file := io.BytesIO(), format="svg")
        ElementTree.fromstring(file.getvalue())
        assert rb"a\x01" in file.getvalue()


def colours_of(ax):
    colours = [tuple(dots.get_facecolor()[0, :3]) for dots in ax.collections]
    return dict(zip(legend_of(ax), colours, strict=True))


def test_parties_have_their_customary_colours_or_the_users(model):
    parties = dict(enumerate(["Lab"] * 10 + ["Con"] * 6 + ["LDem"] * 4))
    colours = colours_of(plot.user_map(model, parties, ax=Figure().subplots()))
    assert (np.argmax(colours["Lab"]), np.argmax(colours["Con"])) == (0, 2)  # red and blue
    own = colours_of(plot.user_map(model, parties, colors={"Lab": "pink"}, ax=Figure().subplots()))
    assert own == colours | {"Lab": to_rgb("pink")}
    with pytest.raises(ValueError, match="'rose' for 'Lab'"):
        plot.user_map(model, parties, colors={"Lab": "rose"})


@pytest.mark.parametrize("names", [PAPERS_MODELS, [*"abcdefgh"], ["TwoWay", "two way", "mine"]])
def test_a_model_has_its_own_style_in_every_figure(names):
    def looks(ax):
        return dict(
            zip(legend_of(ax), [(n.get_color(), n.get_marker()) for n in ax.lines], strict=True)
        )

    scores = SCORES[: len(names)].set_axis(names)
    first = looks(plot.scenarios(scores, ax=Figure().subplots()))
    assert len({colour for colour, _ in first.values()}) == len(names)
    fewer = scores.iloc[[-1, 0]].T.reset_index(drop=True)
    assert looks(plot.known_ratings(fewer, ax=Figure().subplots())).items() <= first.items()


def test_scores_have_their_standard_errors_and_readable_scenarios(comparison, ax):
    def half_lengths(ax):
        bars = [np.array(each.get_segments()) for each in ax.collections]
        return np.array([np.diff(bar[..., 1])[:, 0] / 2 for bar in bars])

    repeats = comparison.scores["accuracy"].unstack("repeat")
    expected = (abs(repeats[0] - repeats[1]) / 2).unstack().reindex_like(comparison.mean())
    assert expected.max(axis=None) > 0
    plot.scenarios(comparison, "accuracy", ax=ax)
    np.testing.assert_allclose(half_lengths(ax), expected, atol=1e-12)
    names = [label.get_text().replace("\n", " ") for label in ax.get_xticklabels()]
    assert names == ["new item", "new user", "new user or item", "new user and item"]
    ax = plot.known_ratings({3: comparison}, "new_item", "accuracy", ax=Figure().subplots())
    np.testing.assert_allclose(half_lengths(ax)[:, 0], expected["new_item"], atol=1e-12)


def test_yes_and_no_get_a_legend_and_stars_a_colour_bar(senate, ax):
    assert legend_of(plot.rating_matrix(senate, ax=ax)) == ["yea", "nay", "not rated"]
    assert not ax.child_axes
    stars = twoway.Offsets().fit(Ratings.from_matrix([[1, 3, 5], [2, 4, 5]]))
    ax = plot.rating_matrix(stars, ax=Figure().subplots())
    assert ax.child_axes and not ax.get_legend()


def test_values_with_no_order_are_drawn_one_by_one(ax):
    words = ["abstain", "nay", "yea"]
    rows = [(u, d, words[(u + d) % 3]) for u in range(30) for d in range(30)]
    model = twoway.TwoWay(3, 3, **SHORT).fit(Ratings.from_frame(rows))
    picture = plot.rating_matrix(model, ax=ax).images[0]
    keys = dict(zip(legend_of(ax), ax.get_legend().legend_handles, strict=True))
    pixels = picture.to_rgba(picture.get_array())
    for word in words:
        assert (pixels == keys[word].get_facecolor()).all(axis=2).sum() == 300
    assert plot.rating_table(model, ax=Figure().subplots()).images[0].get_array().shape == (9, 3)
    ax = plot.rating_table(model, of="abstain", ax=Figure().subplots())
    rows, columns = ([int(t.get_text()) for t in a.get_ticklabels()] for a in (ax.yaxis, ax.xaxis))
    expected = model.rating_table_.loc["abstain"].loc[rows, columns]
    np.testing.assert_array_equal(ax.images[0].get_array(), expected)
    assert "probability of abstain" in drawn(ax)


def test_positions_are_ranked_with_their_intervals_by_party(line):
    ax = plot.positions(line, "party", level=0.8, right="Kennedy")
    table = line.positions(0.8, right="Kennedy").join(line.ratings_.user_info.party)
    table["rank"] = table.position.rank()
    assert legend_of(ax) == ["Democrat", "Republican"] and "80%" in ax.get_xlabel()
    for n, (_, party) in enumerate(table.groupby("party")):
        ends = np.array(ax.collections[n].get_segments())
        np.testing.assert_allclose(ends[..., 0], party[["lower", "upper"]])
        np.testing.assert_allclose(ax.collections[2 + n].get_offsets(), party[["position", "rank"]])
    assert not clashes(ax.figure)
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == table.sort_values("position").index.tolist()
    ax.figure.set_size_inches(3.4, 2.8)
    assert not clashes(ax.figure) and not ax.get_yticklabels()
    plt.close(ax.figure)


def test_a_small_plot_of_positions_names_those_asked_for(line):
    figure = Figure((3.4, 2.8), layout="constrained")
    plot.positions(line, "party", annotate=CROWD, ax=figure.subplots())
    assert not clashes(figure)
    assert {*CROWD} <= {text for text, _ in texts_drawn(figure)}


def test_the_factor_models_convergence_is_its_log_likelihood_by_round(line, ax):
    plot.convergence(line, ax=ax)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), line.convergence_)
    assert (ax.get_xlabel(), ax.get_yscale()) == ("round", "linear")
    assert ax.get_ylabel().startswith("log-likelihood")
