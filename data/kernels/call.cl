// Real calls. A value that is live across one must sit in a register that the callee preserves.
#include "gpu.h"

__attribute__((noinline)) float square(float x) { return x * x; }

// Both callee and caller: it has to keep y, the first square and its own return address.
__attribute__((noinline)) float squared_length(float x, float y) {
  return square(x) + square(y);
}

// Scale each point by its squared distance from the origin.
kernel void call(global float *xs, global float *ys) {
  unsigned i = global_id();
  float x = xs[i], y = ys[i];
  float scale = squared_length(x, y);
  xs[i] = x * scale;
  ys[i] = y * scale;
}
