// Dot products in half precision: thread i multiplies row i of a by row i of b.
//
// A half fills only 16 bits of a VGPR. gfx1100 can name the two halves of a register, as v0.l
// and v0.h, so there the allocator hands out 16 bits at a time.
#include "gpu.h"
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// A row holds 4 * quads values.
kernel void half_dot(global half *out, global const half4 *a, global const half4 *b,
                     unsigned quads) {
  unsigned i = global_id();
  half sum = 0.0h;

  for (unsigned k = 0; k < quads; k++) {
    half4 x = a[i * quads + k], y = b[i * quads + k];
    for (unsigned part = 0; part < 4; part++)
      sum += x[part] * y[part];
  }

  out[i] = sum;
}
