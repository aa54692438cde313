// How many Collatz steps take each number to 1, giving up at `limit`.
//
// Threads of one wave leave the loop at different times. The wave goes on until the last is
// done, with the finished lanes switched off in EXEC and their results waiting in a VGPR.
#include "gpu.h"

kernel void divergent_loop(global unsigned *steps, global const unsigned *start, unsigned limit) {
  unsigned i = global_id();
  unsigned value = start[i], count = 0;

  while (value > 1 && count < limit) {
    value = value & 1 ? 3 * value + 1 : value >> 1;
    count++;
  }

  steps[i] = count;
}
