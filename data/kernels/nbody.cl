// The pull of gravity on every body from all the others. A body is (x, y, z, mass).
//
// Each thread looks after three bodies, whose positions and sums stay live through both loops.
// What the inner loop touches is far more costly to spill than what only the outer one does.
#include "gpu.h"

#define OWN 3
#define SOFTENING 0.01f

// n is the number of bodies, a multiple of 64 * OWN.
kernel void nbody(global float4 *restrict out, global const float4 *bodies, unsigned n) {
  local float4 tile[GROUP_SIZE];
  unsigned first = global_id() * OWN;

  float4 own[OWN], pull[OWN] = {};
  for (unsigned b = 0; b < OWN; b++)
    own[b] = bodies[first + b];

  for (unsigned base = 0; base < n; base += GROUP_SIZE) {
    tile[local_id()] = bodies[base + local_id()];
    sync_group();

#pragma nounroll
    for (unsigned j = 0; j < GROUP_SIZE; j++)
      for (unsigned b = 0; b < OWN; b++) {
        float3 d = tile[j].xyz - own[b].xyz;
        float inverse = __builtin_amdgcn_rsqf(d.x * d.x + d.y * d.y + d.z * d.z + SOFTENING);
        pull[b].xyz += d * (tile[j].w * inverse * inverse * inverse);
      }
    sync_group();
  }

  for (unsigned b = 0; b < OWN; b++)
    out[first + b] = pull[b] * own[b].w;
}
