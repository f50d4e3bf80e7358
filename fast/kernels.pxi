"""The kernels of a Gibbs sweep, which draws Dirichlets and then a label for each rating.

They work in short passes over a chunk of numbers that stays in the cache. A pass has no branch,
and its turns do not depend on each other, so the compiler makes vector instructions of it.
"""

include "uniforms.pxi"
include "series.pxi"
include "dirichlet.pxi"
include "runs.pxi"
include "labels.pxi"
