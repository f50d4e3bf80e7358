"""Saved models: one .npz file, written atomically and checked on loading."""
