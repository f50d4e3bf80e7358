"""`TwoWayFactors` on coded ratings, written once for both backends. See docs/methods.md."""
