// y = a * x + y, one element a thread: the smallest kernel with both kinds of register.
#include "gpu.h"

kernel void saxpy(global float *y, global const float *x, global const float *a, unsigned n) {
  unsigned i = global_id();
  if (i < n)
    y[i] = *a * x[i] + y[i];
}
