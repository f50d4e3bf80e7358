"""Skips a whole notebook when a data file that it needs is absent, so that tests never download.

A notebook lists such files in its metadata: `"twoway": {"needs": ["votematrix-1997.dat"]}`.
"""

import os
from pathlib import Path

import pytest


def pytest_configure(config):
    if rules := config.option.nbval_sanitize_with:  # so that pytest may start in any folder
        config.option.nbval_sanitize_with = config.rootpath / rules


def pytest_itemcollected(item):
    if item.path.suffix != ".ipynb":
        return
    folder = os.environ.get("TWOWAY_DATA")
    for name in item.parent.nb.metadata.get("twoway", {}).get("needs", []):
        if not folder or not Path(folder, name).expanduser().is_file():
            reason = f"{name} is not in the folder named by TWOWAY_DATA"
            item.add_marker(pytest.mark.skip(reason=reason))
