"""From a backend's sweeps to posterior samples, written once for both backends."""
