"""The published experiments, run again and set beside the published figures."""

from twoway.paper.experiments import balanced_split
from twoway.paper.figures import bicluster_matrix, running_perplexity
from twoway.paper.plates import plate_diagram
from twoway.paper.record import beside, published
from twoway.paper.tables import NAMES, reproduce

__all__ = [
    "NAMES",
    "balanced_split",
    "beside",
    "bicluster_matrix",
    "plate_diagram",
    "published",
    "reproduce",
    "running_perplexity",
]
