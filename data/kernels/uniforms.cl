// A polynomial with 112 coefficients, highest power first, at every element of x.
//
// The coefficients are the same for all threads, so they belong in SGPRs, and the loop needs all
// of them. A wave has only about 100 SGPRs: the rest are spilled to the lanes of a VGPR.
#include "gpu.h"

#define TERMS 112

kernel void uniforms(global float *y, global const float *x, global const float *coefficients,
                     unsigned rows) {
  float c[TERMS];
#pragma unroll
  for (unsigned t = 0; t < TERMS; t++)
    c[t] = coefficients[t];

  // A work-group handles `rows` rows of 64 elements.
  unsigned i = group_id() * rows * GROUP_SIZE + local_id();
  for (unsigned row = 0; row < rows; row++, i += GROUP_SIZE) {
    float value = c[0];
#pragma unroll
    for (unsigned t = 1; t < TERMS; t++)
      value = value * x[i] + c[t];
    y[i] = value;
  }
}
