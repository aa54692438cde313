// out = softmax(Q K^T) V for 16 queries a wave, on the matrix cores of a CDNA GPU.
//
// Rows of q, k and out hold 64 features. vt is V transposed: 64 rows of `keys` values.
// `keys` is a positive multiple of 16, and q is already scaled so that softmax can use base 2.
#include "gpu.h"
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// sum + A B^T for 16 x 16 tiles. A lane gives four values from row (lane % 16) of A and of B,
// and gets four values from column (lane % 16) of the result. (lane / 16) says which four.
HELPER float4 mfma(half4 a, half4 b, float4 sum) {
  return __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, sum, 0, 0, 0);
}

// The value that lane (this lane ^ mask) holds.
HELPER float from_lane(float value, unsigned mask) {
  return as_float(__builtin_amdgcn_ds_bpermute((local_id() ^ mask) * 4, as_int(value)));
}

kernel void attention(global float4 *restrict out, global const half4 *q, global const half4 *k,
                      global const half4 *vt, unsigned keys) {
  unsigned row = local_id() & 15, quarter = local_id() >> 4;
  unsigned query = group_id() * 16 + row;

  half4 features[4];
  float4 sum[4] = {};
  for (unsigned t = 0; t < 4; t++)
    features[t] = q[query * 16 + t * 4 + quarter];

  float top = -INFINITY, total = 0.0f;
  for (unsigned key = 0; key < keys; key += 16) {
    float4 score = 0.0f;
    for (unsigned t = 0; t < 4; t++)
      score = mfma(k[(key + row) * 16 + t * 4 + quarter], features[t], score);

    // Weights are relative to the top score so far. When it rises, the old sums shrink.
    float new_top = __builtin_fmaxf(top, __builtin_reduce_max(score));
    new_top = __builtin_fmaxf(new_top, from_lane(new_top, 16));
    new_top = __builtin_fmaxf(new_top, from_lane(new_top, 32));
    float shrink = __builtin_amdgcn_exp2f(top - new_top);
    top = new_top;

    half4 weight;
    total *= shrink;
    for (unsigned i = 0; i < 4; i++) {
      weight[i] = __builtin_amdgcn_exp2f(score[i] - top);
      total += weight[i];
    }
    for (unsigned t = 0; t < 4; t++)
      sum[t] = mfma(vt[((t * 16 + row) * keys + key) / 4 + quarter], weight, sum[t] * shrink);
  }

  // From gfx90a on, LLVM keeps MFMA results in VGPRs unless the kernel asks for an AGPR ("a").
  __asm volatile("" : "+a"(sum[0]));

  total += from_lane(total, 16);
  total += from_lane(total, 32);
  for (unsigned t = 0; t < 4; t++)
    out[query * 16 + t * 4 + quarter] = sum[t] * __builtin_amdgcn_rcpf(total);
}
