"""Maps four folders into the one package, and builds the kernels for each instruction set."""

import sysconfig

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

PLATFORM = sysconfig.get_platform()

# Fused multiply-add rounds differently from Python, and would part the backends.
if PLATFORM.startswith("win"):
    FLAGS = ["/O2", "/fp:precise"]
    WIDER = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}
else:
    FLAGS = ["-O3", "-g0", "-fno-wrapv", "-funroll-loops", "-ffp-contract=off", "-fno-strict-aliasing"]
    WIDER = {
        "avx2": ["-mavx2", "-mbmi2"],
        "avx512": ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mbmi2"],
    }
BUILDS = {"baseline": []} | (WIDER if PLATFORM.endswith(("x86_64", "amd64")) else {})

kernels = cythonize(
    [
        Extension(
            f"twoway.fast.builds.{name}",
            [f"fast/builds/{name}.pyx"],
            extra_compile_args=FLAGS + flags,
        )
        for name, flags in BUILDS.items()
    ],
    build_dir="build",
    include_path=["fast"],
    compiler_directives={
        "language_level": 3,
        "boundscheck": False,
        "wraparound": False,
        "initializedcheck": False,
        "cdivision": True,
    },
)
for kernel in kernels:
    kernel.optional = True  # without a compiler, the reference backend still installs

setup(
    packages=[
        *find_packages("src"),
        "twoway.reference",
        "twoway.fast",
        "twoway.fast.builds",
        "twoway.data",
    ],
    package_dir={
        "twoway": "src/twoway",
        "twoway.reference": "reference",
        "twoway.fast": "fast",
        "twoway.data": "data",
    },
    package_data={"": ["*.csv", "*.csv.gz", "*.md", "*.pyi", "py.typed"]},
    ext_modules=kernels,
)
