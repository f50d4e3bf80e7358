"""Logistic models of ordered ratings."""
