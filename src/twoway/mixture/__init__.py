"""Who picks what: the slides' mixture, and the selection model behind every list."""
