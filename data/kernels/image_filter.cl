// A 3 x 3 blur through the texture unit. Group y filters row y of an image 64 pixels wide.
//
// The nine samples share three x and three y coordinates. Before gfx10 each sample needs its
// address in consecutive VGPRs. The NSA (non-sequential address) encoding lets them be anywhere.
#include "gpu.h"

kernel void image_filter(global float4 *out, constant __amdgpu_texture_t *image,
                         constant int4 *sampler, constant float2 *pixel_size) {
  float x = local_id() + 0.5f, y = group_id() + 0.5f;
  float4 sum = 0.0f;

  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++) {
      float u = (x + dx) * pixel_size->x, v = (y + dy) * pixel_size->y;
      // 15 asks for all four channels.
      float4 colour =
          __builtin_amdgcn_image_sample_2d_v4f32_f32(15, u, v, *image, *sampler, false, 0, 0);
      sum += colour * ((dx ? 0.25f : 0.5f) * (dy ? 0.25f : 0.5f));
    }

  out[global_id()] = sum;
}
