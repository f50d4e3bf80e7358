include "kernels.pxi"
include "mixture.pxi"
include "factors.pxi"
