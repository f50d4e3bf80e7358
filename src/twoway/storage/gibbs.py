"""How the Gibbs estimators are stored."""

from twoway.beyond.logistic import Logistic, Vectors
from twoway.beyond.population import Population
from twoway.beyond.spectra import Habits
from twoway.gibbs.convergence import History
from twoway.gibbs.posterior import Posterior, Side
from twoway.storage.layout import Layout

VECTORS = Layout(
    Vectors,
    {
        "means": ("means", "id k"),
        "hints": ("hints", "id k"),
        "slope": ("slope", "k"),
        "precision": ("precision", "k k"),
    },
)
LOGISTIC = Layout(
    Logistic,
    {
        "users": ("users", VECTORS),
        "items": ("items", VECTORS),
        "cuts": ("cuts", "cut"),
        "levels": ("levels", "class"),
    },
    optional=True,
)
HABITS = Layout(Habits, {"counts": ("counts", "id"), "factors": ("factors", "id k")})
POPULATION = Layout(
    Population,
    {
        "candidates": ("candidates", "candidate"),
        "weights": ("weights", "candidate"),
        "choices": ("choices", "candidate k"),
        "sureness": ("sureness", "candidate"),
    },
)
SIDE = Layout(
    Side,
    {
        "samples": ("samples", "id sample group"),
        "doubles": ("doubles", "id sample"),
        "warmth": ("warmth", "id"),
        "habits": ("habits", HABITS),
        "population": ("population", POPULATION),
        "alpha": ("alpha", "sample"),
        "scale": ("scale", "sample group"),
    },
)
HISTORY = Layout(
    History,
    {
        "checked": ("checked", "check"),
        "distances": ("distances", "check"),
        "traces": ("traces", "chain sweep quantity"),
        "kept": ("kept", "sample"),
        "phases": ("phases", "phase"),
        "drift": ("drift", ""),
        "converged": ("converged", ""),
    },
)
POSTERIOR = Layout(
    Posterior,
    {
        "users": ("users", SIDE),
        "items": ("items", SIDE),
        "table": ("table", "sample user_group item_group class"),
        "logistic": ("logistic", LOGISTIC),
        "logistic_weight": ("logistic_weight", ""),
        "history": ("history", HISTORY),
    },
)
