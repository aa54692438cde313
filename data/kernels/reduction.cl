// Each work-group sums its 64 elements of x in LDS, the memory that its threads share.
#include "gpu.h"

kernel void reduction(global float *sums, global const float *x, unsigned n) {
  local float partial[GROUP_SIZE];
  unsigned t = local_id(), i = global_id();

  partial[t] = i < n ? x[i] : 0.0f;
  sync_group();

  // Each round folds the upper half onto the lower half.
#pragma nounroll
  for (unsigned half_size = GROUP_SIZE / 2; half_size > 0; half_size >>= 1) {
    if (t < half_size)
      partial[t] += partial[t + half_size];
    sync_group();
  }

  if (t == 0)
    sums[group_id()] = partial[0];
}
