# Adds what compiles your own kernels to any conda environment. MIR needs none of it.
# conda env update -n amdgpu-ra -f environment-llvm.yml
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang=22
  - llvm-tools=22
  # OpenCL's built-in functions.
  - rocm-device-libs
