"""The published experiments, run again and set beside the published figures."""

from twoway.paper.record import beside, published
from twoway.paper.tables import NAMES, reproduce

__all__ = ["NAMES", "beside", "published", "reproduce"]
