"""`python -m amdgpu_ra` is the `amdgpu-ra` command."""

import sys

from amdgpu_ra.cli import main

sys.exit(main())
