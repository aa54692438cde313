"""Are our final figures those in llc's assembly of our MIR? Each difference is printed.

    python -m benchmarks.resources [--vgprs N] [--sgprs N] [--max-carriers N] [FILE ...]

With no files it takes the shipped kernels.
"""

import argparse
from pathlib import Path

import amdgpu_ra as ra
from amdgpu_ra.ir.files import bundled
from amdgpu_ra.passes.resources import file_resources
from tests.passes.assembly import differences, finish


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    for option in ("--vgprs", "--sgprs", "--max-carriers"):
        parser.add_argument(option, type=int)
    options = vars(parser.parse_args())
    equal = total = 0
    for path in options.pop("files") or sorted((bundled("data") / "mir").glob("*.mir")):
        try:
            functions = [ra.allocate(fn, **options).after for fn in ra.load_all(path)]
            assembly = finish(ra.write(functions))
        except ra.Error as error:
            print(f"{path.name}: left out: {' '.join(str(error).splitlines()[:2])}")
            continue
        for name, resources in file_resources(functions).items():
            if found := differences(resources, assembly, name):
                print(f"{path.name}: {name}: ours and llc's: {found}")
            equal, total = equal + (not found), total + 1
    print(f"{equal} of {total} functions have llc's figures")


if __name__ == "__main__":
    main()
