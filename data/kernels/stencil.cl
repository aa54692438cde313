// One step of heat diffusion on a grid. A thread walks down one column, and keeps the cells
// that the next row needs in registers. The grid's border is not written.
#include "gpu.h"

kernel void stencil(global float *restrict out, global const float *restrict in,
                    unsigned width, unsigned height) {
  unsigned x = global_id();
  if (x == 0 || x + 1 >= width || height < 3)
    return;

  float above = in[x], centre = in[width + x];
  for (unsigned y = 1; y + 1 < height; y++) {
    unsigned i = y * width + x;
    float left = in[i - 1], right = in[i + 1], below = in[i + width];
    out[i] = 0.5f * centre + 0.125f * (left + right + above + below);
    above = centre;
    centre = below;
  }
}
