"""Runs a function lane by lane, before allocation or after it.

| Module | Job |
|---|---|
| `launch` | `simulate`: sets up the waves and takes turns between them |
| `arguments` | Kernel arguments and the registers that the hardware fills |
| `execute` | One wave's walk through the blocks, and the replay of clauses |
| `wave`, `memory` | The state |
| `scalar`, `vector`, `moves`, `accesses` | What each opcode does |
| `run` | The result |
"""

from amdgpu_ra.verify.simulator.execute import supports
from amdgpu_ra.verify.simulator.launch import simulate
from amdgpu_ra.verify.simulator.run import Run, Step, Store, Write
from amdgpu_ra.verify.simulator.values import SimulationError

__all__ = ["Run", "SimulationError", "Step", "Store", "Write", "simulate", "supports"]
