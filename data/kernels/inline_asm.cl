// out = (a + b) * a + b, with inline assembly whose operands constrain the allocator.
#include "gpu.h"

kernel void inline_asm(global float *out, global const float *as, global const float *bs) {
  unsigned i = global_id();
  float a = as[i], b = bs[i], result;

  // "=&v" is early-clobber: the result is written before the inputs are last read, so it may
  // not share a register with either, even though `a` dies here.
  __asm("v_add_f32 %0, %1, %2\n\tv_mul_f32 %0, %0, %1" : "=&v"(result) : "v"(a), "v"(b));

  // "+v" is tied: the input and the output are the same register.
  __asm("v_add_f32 %0, %0, %1" : "+v"(result) : "v"(b));

  out[i] = result;
}
