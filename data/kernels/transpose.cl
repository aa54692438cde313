// Each thread transposes one 4 x 4 matrix.
//
// Rows are loaded, and columns stored, as tuples of four consecutive VGPRs. Every value changes
// tuple on the way, so the allocator sees subregister copies and tuples that are only partly live.
#include "gpu.h"

kernel void transpose(global float4 *restrict out, global const float4 *restrict in) {
  in += 4 * global_id();
  out += 4 * global_id();

  float4 a = in[0], b = in[1], c = in[2], d = in[3];
  out[0] = (float4)(a.x, b.x, c.x, d.x);
  out[1] = (float4)(a.y, b.y, c.y, d.y);
  out[2] = (float4)(a.z, b.z, c.z, d.z);
  out[3] = (float4)(a.w, b.w, c.w, d.w);
}
