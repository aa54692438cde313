// The few things that these kernels would otherwise take from a GPU runtime's headers.
#pragma once

#ifdef __HIP__
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define HELPER static inline __attribute__((device))
typedef float float4 __attribute__((ext_vector_type(4)));
#else
#define HELPER static inline
#endif

// Unless a kernel says otherwise, it is launched in work-groups of this many threads.
#define GROUP_SIZE 64

// The same for every thread of a wave, so it arrives in an SGPR.
HELPER unsigned group_id(void) { return __builtin_amdgcn_workgroup_id_x(); }

// Different for each thread, so it arrives in a VGPR.
HELPER unsigned local_id(void) { return __builtin_amdgcn_workitem_id_x(); }

HELPER unsigned global_id(void) { return group_id() * GROUP_SIZE + local_id(); }

// Wait for the whole work-group, and see what it wrote.
HELPER void sync_group(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
