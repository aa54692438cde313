// gemm_tile with one promise added: a work-group never has more than 256 threads.
// On gfx906 that raises the budget from 64 VGPRs to 256.
#include "gpu.h"

extern "C" __global__ __launch_bounds__(256) void gemm_tile(float *, const float *, const float *,
                                                            unsigned, unsigned);

#include "gemm_tile.hip"
