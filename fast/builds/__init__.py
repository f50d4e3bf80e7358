"""The one kernel source, compiled once for each instruction set.

The widest that the processor runs is used, unless the environment variable TWOWAY_BUILD names
another before `twoway.fast` is imported. A seed gives the same labels in all of them.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import numpy as np

# From the widest down, with NumPy's older and newer names for what each needs.
NEEDS = {"avx512": {"AVX512_SKX", "X86_V4"}, "avx2": {"AVX2", "X86_V3"}, "baseline": {"any"}}


def runnable() -> dict[str, ModuleType]:
    """The builds that are installed and that this processor can run, widest first."""
    simd = np.show_config(mode="dicts")["SIMD Extensions"]
    features = {"any", *simd.get("baseline", ()), *simd.get("found", ())}
    return {
        name: import_module(f"{__name__}.{name}")
        for name, needs in NEEDS.items()
        if needs & features and find_spec(f"{__name__}.{name}")
    }


def chosen() -> ModuleType:
    """The build that TWOWAY_BUILD names, or else the widest."""
    builds = runnable()
    if not builds:
        raise ImportError(
            'backend="fast" needs compiled kernels, and twoway was installed without them. Install'
            ' a C compiler and then twoway again, or use backend="reference", which is much slower.'
        )
    name = os.environ.get("TWOWAY_BUILD") or next(iter(builds))
    if name not in builds:
        raise ImportError(
            f"TWOWAY_BUILD is {name!r}, but the builds that run here are {', '.join(builds)}."
        )
    return builds[name]
