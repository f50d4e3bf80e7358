"""Lists beside tuned EASE, tuned ALS and popularity; neighbours; questions; a newcomer's wait.

Run `python benchmarks/lists.py [ratings] [clicks] [neighbours] [examples] [questions] [speed]`.
Figures are means over three test splits. The peers are tuned on a split with another seed.
"""

import sys
import time
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from common import best_seconds, long_tailed, show
from rankers import ALS, EASE, MostPopular
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from threadpoolctl import threadpool_limits

import twoway
from twoway.mixture.selections import as_selections

TEST_SEEDS = (0, 1, 2)
VALIDATION_SEED = 10

OURS = {
    name: partial(getattr(twoway, name), n_jobs=1, progress=False)
    for name in ("TwoWayFactors", "TwoWay")
}
EASE_GRID = {"penalty": [10, 30, 100, 200, 400, 1000, 3000, 10_000]}
ALS_GRID = {"factors": [16, 64], "alpha": [1, 3, 10], "penalty_per_alpha": [5, 10, 20, 40]}
SPARSE_ALS_GRID = {"factors": [32, 128], "alpha": [50, 200, 800], "penalty_per_alpha": [3, 10]}


def niches(n_users=3000, n_items=3000, n_genres=60, seed=0):
    """Likes and dislikes with a long tail, where each user picks mostly within three genres."""
    rng = np.random.default_rng(seed)
    genres = rng.standard_normal((n_genres, 8))
    traits = rng.choice(genres, n_items) + 0.6 * rng.standard_normal((n_items, 8))
    popularity, quality = 1 / (np.arange(n_items) + 10), rng.normal(0, 0.7, n_items)
    rows = []
    for user, count in enumerate(rng.lognormal(3, 1, n_users).clip(3, 500).astype(int)):
        tastes = rng.choice(genres, 3) + 0.4 * rng.standard_normal((3, 8))
        appeal = traits @ tastes.T / np.sqrt(8)
        weights = popularity[:, None] * np.exp(1.2 * appeal)
        chances = weights / weights.sum(axis=0) @ rng.dirichlet(np.ones(3))
        items = rng.choice(n_items, count, replace=False, p=chances)
        log_odds = appeal[items].mean(axis=1) / 2 + quality[items] + rng.normal(-0.3, 0.7)
        rows.append(np.c_[np.full(count, user), items, rng.logistic(size=count) < log_odds])
    return twoway.Ratings.from_arrays(*np.concatenate(rows).T)


def known_users(ratings, seed):
    return twoway.random_split(ratings, 0.2, seed)


def newcomers(ratings, seed):
    return twoway.cold_start_split(ratings, 0.2, 0, known=5, random_state=seed)


def ndcg(model, splits):
    fits = [(clone(model).fit(split.train), split.test) for split in splits]
    return np.mean([twoway.evaluate_ranking(*fit).ndcg for fit in fits])


def peers(ratings, make_split, als_grid=ALS_GRID):
    """Each peer's NDCG@10, with the settings that do best on the validation split."""
    validation = [make_split(ratings, VALIDATION_SEED)]
    splits = [make_split(ratings, seed) for seed in TEST_SEEDS]
    inputs = {"likes": [True] if ratings.is_selections else [True, False]}
    scores = []
    for peer, grid in (MostPopular, {}), (EASE, EASE_GRID), (ALS, als_grid):
        tried = [peer(**settings) for settings in ParameterGrid(grid | inputs)]
        scores.append(ndcg(max(tried, key=lambda model: ndcg(model, validation)), splits))
    return scores, splits


def on_ratings():
    print("NDCG@10 on held-out likes\n")
    sets = {"MovieLens": twoway.datasets.movielens(), "Generated, long tail": niches()}
    rows = []
    for name, ratings in sets.items():
        for who, make_split in ("known, 20% hidden", known_users), ("5 ratings", newcomers):
            theirs, splits = peers(ratings, make_split)
            ours = [ndcg(make(random_state=0), splits) for make in OURS.values()]
            rows.append([name, who, *theirs, *ours, ours[0] / max(theirs)])
    columns = "set", "users", "popularity", "EASE", "ALS", *OURS, "TwoWayFactors / best peer"
    show(rows, columns, floatfmt=".3f")


def on_clicks():
    print("NDCG@10 on held-out clicks\n")
    films, portal = as_selections(twoway.datasets.movielens().pairs), twoway.datasets.msweb()

    def one_each(log, seed):
        return twoway.selection_split(log, random_state=seed)

    rows = []
    for name, log, make_split, grid in (
        ("MovieLens, 20% hidden", films, known_users, ALS_GRID),
        ("MovieLens, one hidden", films, one_each, ALS_GRID),
        ("Portal, one hidden", portal, one_each, SPARSE_ALS_GRID),
    ):
        theirs, splits = peers(log, make_split, grid)
        mixture = twoway.IterativeMixture(random_state=0, progress=False)
        alone = ndcg(clone(mixture).set_params(regression_weight=0), splits)
        default = ndcg(mixture, splits)
        rows.append([name, *theirs, alone, default, default / max(theirs)])
    ours = "the mixture alone", "IterativeMixture()", "default / best peer"
    show(rows, ("log", "popularity", "EASE", "ALS", *ours), floatfmt=".3f")


def neighbours():
    print("The ten neighbours of the 100 most rated films\n")
    stars = twoway.datasets.movielens()
    counts, genres = stars.pairs.item.value_counts(), stars.item_info.genres.map(set)
    stars, rows = replace(stars, user_info=None, item_info=None), []
    for name, make in {**OURS, "IterativeMixture": twoway.IterativeMixture}.items():
        data = stars.pairs if name == "IterativeMixture" else stars
        first, second = (
            [
                (film, other)
                for film in counts.index[:100]
                for other in model.similar_items(film).item
            ]
            for model in (make(random_state=seed).fit(data) for seed in (0, 1))
        )
        overlap = np.mean(
            [len(genres[a] & genres[b]) / len(genres[a] | genres[b]) for a, b in first]
        )
        fewest = min(counts[other] for _, other in first)
        rows.append([name, overlap, len(set(first) & set(second)) / len(first), fewest])
    columns = "model", "genre overlap", "the same for two seeds", "fewest ratings of a neighbour"
    show(rows, columns, floatfmt=".3f")


def examples():
    stars = twoway.datasets.movielens()
    model = OURS["TwoWayFactors"](random_state=0).fit(stars)
    loved = {
        "Classics": [483, 479, 603, 134, 484],
        "Horror": [834, 219, 288, 447, 448],
        "Disney": [95, 71, 418, 99, 588],
    }
    model = model.fold_in([(user, film, 5) for user, films in loved.items() for film in films])
    lists = (stars.item_info.title[model.recommend(user).item] for user in loved)
    show(zip(*lists, strict=True), list(loved))


def interview(model, user, answers, fixed=None, n=10):
    """The model after n questions, of which she answers only those that she really rated."""
    asked = []
    for turn in range(n):
        skipped = [item for item in asked if item not in answers]
        item = fixed[turn] if fixed else model.next_questions(user, 1, skip=skipped).item[0]
        asked.append(item)
        if item in answers:
            model = model.fold_in([(user, item, answers[item])])
    return model, asked


def interviews(make, stars, seed, n_users=150):
    """For each newcomer and way of asking: her answers, and the errors on what neither asked."""
    new = np.random.default_rng(seed).choice(stars.user_ids, n_users, replace=False)
    model = make(random_state=seed).fit(stars.drop(users=new))
    popular = model.ratings_.pairs.item.value_counts().index[:10].tolist()
    table = stars.to_frame()
    for user, hers in table[table.user.isin(new)].groupby("user"):
        answers = dict(zip(hers.item, hers.rating, strict=True))
        ways = {
            "none": (model, []),
            "the ten most rated": interview(model, user, answers, popular),
            "ten from next_questions": interview(model, user, answers),
        }
        rest = hers[~hers.item.isin([item for _, asked in ways.values() for item in asked])]
        for way, (informed, asked) in ways.items():
            errors = informed.predict_rating(rest[["user", "item"]]) - rest.rating
            yield way, len(answers.keys() & asked), np.sum(errors**2), len(errors)


def questions(seeds=TEST_SEEDS):
    print("Newcomers to MovieLens who can answer only about the films that they really rated\n")
    warnings.simplefilter("ignore", twoway.UnknownIdWarning)
    stars, rows = twoway.datasets.movielens(), []
    for name, make in OURS.items():
        results = [row for seed in seeds for row in interviews(make, stars, seed)]
        means = pd.DataFrame(results).groupby(0, sort=False).mean()
        for way, (answers, squares, n_rest) in means.iterrows():
            rows.append([name, way, answers, np.sqrt(squares / n_rest)])
    show(rows, ("model", "questions", "answers", "RMSE"), floatfmt=("", "", ".1f", ".3f"))


def speed():
    print("Milliseconds of CPU time\n")
    stars = twoway.datasets.movielens()
    jitter = np.random.default_rng(0).random(len(stars))
    scales = [
        twoway.Ratings.from_arrays(stars.users, stars.items, (stars.values + jitter) * n // 5)
        for n in (2, 5, 11)
    ]
    logs = [long_tailed(n, n // 50, 5000) for n in (100_000, 2_000_000)]
    hers = [("ann", item, item % 2) for item in range(5)]
    columns = {}
    for name, make in OURS.items():
        asking, serving = ([make(random_state=0).fit(r) for r in sets] for sets in (scales, logs))
        first_list = []
        for model in serving:
            start = time.process_time()
            model.recommend(0)
            first_list.append(time.process_time() - start)
        jobs = [partial(model.next_questions, "ann") for model in asking]
        jobs += [lambda model=model: model.fold_in(hers).recommend("ann") for model in serving]
        columns[name] = 1000 * np.r_[best_seconds(*jobs, repeats=10), first_list]
    calls = [f"Three questions, {n} rating values" for n in (2, 5, 11)]
    for call in "Folding in a newcomer, then her top ten", "The first list after a fit":
        calls += [f"{call}, {size} ratings" for size in ("100,000", "2 million")]
    show(zip(calls, *columns.values(), strict=True), ("call", *columns), floatfmt=",.0f")


def main(*names):
    jobs = {
        "ratings": on_ratings,
        "clicks": on_clicks,
        "neighbours": neighbours,
        "examples": examples,
        "questions": questions,
        "speed": speed,
    }
    with threadpool_limits(1):
        for name in names or jobs:
            jobs[name]()


if __name__ == "__main__":
    main(*sys.argv[1:])
