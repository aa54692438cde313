// Enough of HIP to compile device code without ROCm: qualifiers, indexes and the barrier.
#pragma once

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))

#define RA_THREADS(threads) amdgpu_flat_work_group_size(1, threads)
#define RA_THREADS_AND_WAVES(threads, waves) RA_THREADS(threads), amdgpu_waves_per_eu(waves)
#define RA_THIRD(first, second, third, ...) third
#define __launch_bounds__(...)                                                                     \
  __attribute__((RA_THIRD(__VA_ARGS__, RA_THREADS_AND_WAVES, RA_THREADS, )(__VA_ARGS__)))

struct RaAxes {
  unsigned x, y, z;
};

#define RA_AXES(name)                                                                              \
  (RaAxes{__builtin_amdgcn_##name##_x(), __builtin_amdgcn_##name##_y(),                            \
          __builtin_amdgcn_##name##_z()})
#define threadIdx RA_AXES(workitem_id)
#define blockIdx RA_AXES(workgroup_id)
#define blockDim RA_AXES(workgroup_size)
#define gridDim ra_grid()

static __device__ __forceinline__ RaAxes ra_grid() {
  RaAxes threads = RA_AXES(grid_size), group = blockDim;
  return {threads.x / group.x, threads.y / group.y, threads.z / group.z};
}

static __device__ __forceinline__ void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
