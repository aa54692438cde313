"""Reads the resource figures out of llc's assembly."""

import re

from amdgpu_ra import llvm
from amdgpu_ra.passes.resources import Resources

RESUME = ("-start-after=virtregrewriter,2", "-verify-machineinstrs")
_LABELS = {"vgprs": "NumVgprs", "sgprs": "TotalNumSgprs", "occupancy": "Occupancy"}


def finish(mir: str) -> str:
    return llvm.llc(mir, *RESUME).stdout


def figures(assembly: str, name: str) -> dict[str, int]:
    """Those that llc works out. With calls, it leaves some comments as formulas."""
    symbols = dict(re.findall(r"\.set (?:\.L)?(\S+), (.*)", assembly))

    def value(formula: str) -> int:
        """Formulas are sums of a number and a maximum, or maxima of numbers and symbols."""
        if formula.isdecimal():
            return int(formula)
        if match := re.fullmatch(r"(\d+)\+\(?(max\([^()]*\))\)?", formula):
            return int(match[1]) + value(match[2])
        if formula.startswith("max("):
            return max(map(value, formula[4:-1].split(", ")))
        return value(symbols[formula.removeprefix(".L")])

    found = {
        "vgprs": value(f"{name}.num_vgpr"),
        "agprs": value(f"{name}.num_agpr"),
        "scratch_bytes": value(f"{name}.private_seg_size"),
    }
    after = re.split(rf"\.set (?:\.L)?{re.escape(name)}\.num_vgpr,", assembly)[1]
    comments = after.partition("-- Begin function")[0]
    for key, label in _LABELS.items():
        if match := re.search(rf"; {label}: (\d+)\n", comments):
            found[key] = int(match[1])
    if match := re.search(rf"\.name: +{name}\n +\.private_seg.*\n +\.sgpr_count: +(\d+)", assembly):
        found["sgprs"] = int(match[1])
    return found


def differences(resources: Resources, assembly: str, name: str) -> dict[str, tuple[int, int]]:
    """Each figure that differs, as ours and llc's."""
    ours = {key: getattr(resources, key) for key in ("vgprs", "agprs", "sgprs", "scratch_bytes")}
    ours["occupancy"] = resources.occupancy.waves
    return {key: (ours[key], n) for key, n in figures(assembly, name).items() if ours[key] != n}
