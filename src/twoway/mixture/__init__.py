"""Fitting the slides' mixture to selections: what is written once for both backends."""
