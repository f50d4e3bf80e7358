"""Splits, measures and protocols for judging predictions."""
