"""Maps four folders into the one package, and builds the kernels for each instruction set."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

PLATFORM = sysconfig.get_platform()
SANITISE = bool(os.environ.get("TWOWAY_SANITISE"))  # see `make sanitise`
BUILD = "build/sanitised" if SANITISE else "build"
SANITISERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g"] if SANITISE else []

# Fused multiply-add rounds differently from Python, and would part the backends.
if PLATFORM.startswith("win"):
    FLAGS = ["/O2", "/fp:precise"]
    WIDER = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}
else:
    FLAGS = [
        "-O3",
        "-g0",
        "-fno-wrapv",
        "-funroll-loops",
        "-ffp-contract=off",
        "-fno-strict-aliasing",
        "-fno-math-errno",  # these two change no result, and let sqrt, min and max vectorise
        "-fno-trapping-math",
        "-Wno-psabi",  # vectors are passed only between our own inlined functions
    ]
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
            extra_compile_args=FLAGS + flags + SANITISERS,
            extra_link_args=SANITISERS,
        )
        for name, flags in BUILDS.items()
    ],
    build_dir=BUILD,
    include_path=["fast"],
    compiler_directives={
        "language_level": 3,
        "boundscheck": SANITISE,
        "wraparound": False,
        "initializedcheck": SANITISE,
        "cdivision": True,
    },
)


class BuildWhatCompiles(build_ext):
    """Without a compiler, the reference backend still installs."""

    def build_extensions(self) -> None:
        for kernel in self.extensions:
            kernel.optional = True
        super().build_extensions()
        # An editable install would otherwise try to link the files that were not made.
        self.extensions = [
            kernel
            for kernel in self.extensions
            if Path(self.get_ext_fullpath(kernel.name)).exists()
        ]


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
    package_data={"": ["*.csv", "*.md", "*.pyi", "py.typed"]},
    include_package_data=False,
    ext_modules=kernels,
    cmdclass={"build_ext": BuildWhatCompiles},
    options={"build": {"build_base": BUILD}},
)
