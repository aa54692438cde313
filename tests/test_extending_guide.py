"""The pass that docs/extending.md builds works as the page says."""

import re
import subprocess
import sys
from pathlib import Path

GUIDE = Path(__file__).parent.parent / "docs/extending.md"


def test_the_guide_s_code_runs_and_passes_its_own_tests():
    code = "\n".join(re.findall(r"(?s)```python\n(.*?)```", GUIDE.read_text(encoding="utf-8")))
    assert "assert " in code
    # In a process of its own, since it registers a pass.
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
