"""What the hardware and LLVM's AMDGPU target fix: GPUs, registers, opcodes, budgets, occupancy."""
