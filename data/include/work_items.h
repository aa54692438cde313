// OpenCL's work-item functions and barriers, for when ROCm's device libraries cannot be found.
#pragma once

#define RA_BUILTIN static inline __attribute__((overloadable, always_inline))
#define RA_AXIS(name, axis, otherwise)                                                             \
  (axis == 0   ? __builtin_amdgcn_##name##_x()                                                     \
   : axis == 1 ? __builtin_amdgcn_##name##_y()                                                     \
   : axis == 2 ? __builtin_amdgcn_##name##_z()                                                     \
               : otherwise)

RA_BUILTIN size_t get_local_id(uint axis) { return RA_AXIS(workitem_id, axis, 0); }
RA_BUILTIN size_t get_group_id(uint axis) { return RA_AXIS(workgroup_id, axis, 0); }
RA_BUILTIN size_t get_local_size(uint axis) { return RA_AXIS(workgroup_size, axis, 1); }
RA_BUILTIN size_t get_global_size(uint axis) { return RA_AXIS(grid_size, axis, 1); }

RA_BUILTIN size_t get_num_groups(uint axis) {
  uint size = get_local_size(axis);
  return ((uint)get_global_size(axis) + size - 1) / size;
}

RA_BUILTIN size_t get_global_id(uint axis) {
  return get_group_id(axis) * get_local_size(axis) + get_local_id(axis);
}

RA_BUILTIN void barrier(cl_mem_fence_flags flags) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
