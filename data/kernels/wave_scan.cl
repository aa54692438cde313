// For each positive x, the sum of the positive values up to it within its row of 16 lanes.
//
// DPP lets a lane read its neighbour's register. The neighbour may be switched off, so the sums
// are made in whole-wave mode (WWM), which turns every lane on. That overwrites inactive lanes,
// and so needs VGPRs that no ordinary value uses.
#include "gpu.h"

// clang has no builtins for these two, so they are declared by their LLVM names.
int set_inactive(int value, int in_inactive_lanes) __asm("llvm.amdgcn.set.inactive.i32");
int whole_wave(int value) __asm("llvm.amdgcn.strict.wwm.i32");

// The value held `lanes` lanes lower in the row, or 0. DPP control 0x110 + n is "row_shr:n".
#define FROM_BELOW(value, lanes) __builtin_amdgcn_update_dpp(0, value, 0x110 + lanes, 15, 15, true)

kernel void wave_scan(global int *out, global const int *x) {
  unsigned i = global_id();
  int value = x[i];
  if (value <= 0)
    return;

  int sum = set_inactive(value, 0);
  sum += FROM_BELOW(sum, 1);
  sum += FROM_BELOW(sum, 2);
  sum += FROM_BELOW(sum, 4);
  sum += FROM_BELOW(sum, 8);
  out[i] = whole_wave(sum);
}
