include "kernels.pxi"
include "mixture.pxi"
