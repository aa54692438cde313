// C = A * B. Each thread keeps an 8 x 8 tile of C in registers: 64 running sums.
//
// Launch it with 256 threads a work-group; group g computes rows 128g to 128g + 127 of C.
// C is m x 128 and B is depth x 128. A is given transposed, as depth x m.
#include "gpu.h"

constexpr unsigned TILE = 8, WIDTH = 128;

extern "C" __global__ void gemm_tile(float *__restrict c, const float *__restrict a,
                                     const float *__restrict b, unsigned m, unsigned depth) {
  unsigned row = group_id() * WIDTH + (local_id() >> 4) * TILE;
  unsigned column = (local_id() & 15) * TILE;
  float sum[TILE][TILE] = {};

  a += row;
  b += column;
  for (unsigned k = 0; k < depth; k++, a += m, b += WIDTH)
    for (unsigned i = 0; i < TILE; i++)
      for (unsigned j = 0; j < TILE; j++)
        sum[i][j] += a[i] * b[j];

  c += row * WIDTH + column;
  for (unsigned i = 0; i < TILE; i++)
    for (unsigned j = 0; j < TILE; j++)
      c[i * WIDTH + j] = sum[i][j];
}
