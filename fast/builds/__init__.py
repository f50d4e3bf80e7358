"""The one kernel source, compiled once for each instruction set. The widest that runs is used."""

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


def widest() -> ModuleType:
    for build in runnable().values():
        return build
    raise ImportError(
        'backend="fast" needs compiled kernels, and twoway was installed without them. Install a'
        ' C compiler and then twoway again, or use backend="reference", which is much slower.'
    )
