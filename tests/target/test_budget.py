import random
import re

import pytest

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.target.budget import (
    AGPR_ALLOC,
    LDS_SIZE,
    NUM_SGPR,
    NUM_VGPR,
    WAVES,
    WORKGROUP,
    budget_of,
)
from amdgpu_ra.target.occupancy import occupancy, occupancy_by_vgprs

MODES = [(name, "") for name in ra.GPUS] + [
    ("gfx1010", "+wavefrontsize64"),
    ("gfx1030", "+wavefrontsize64,+cumode"),
    ("gfx1100", "+wavefrontsize64"),
    ("gfx1201", "+cumode"),
    ("gfx906", "-xnack"),
]


@pytest.mark.parametrize(
    ("name", "vgprs", "agprs"),
    [
        ("gfx906", 64, 0),
        ("gfx908", 64, 64),
        ("gfx90a", 64, 64),
        ("gfx1030", 128, 0),
        ("gfx1100", 192, 0),
    ],
)
def test_default_work_group_gives_a_small_budget(name, vgprs, agprs):
    budget = budget_of(ra.gpu(name), {})
    assert (budget.vgprs, budget.agprs) == (vgprs, agprs)
    assert "1024 (the default)" in budget.vgpr_source


def test_a_small_request_is_raised_when_few_waves_are_wanted():
    budget = budget_of(ra.gpu("gfx906"), {WORKGROUP: "1,256", NUM_VGPR: "8", WAVES: "2,4"})
    assert budget.vgprs == 49
    assert "raised" in budget.vgpr_source


def test_waves_that_conflict_with_the_work_group_are_ignored():
    budget = budget_of(ra.gpu("gfx906"), {WAVES: "1"})
    assert budget.vgprs == 64
    assert "ignored" in budget.vgpr_source


def test_one_more_register_can_cost_a_wave():
    assert [occupancy_by_vgprs(ra.gpu("gfx906"), n) for n in (24, 25, 64, 65)] == [10, 9, 4, 3]


@pytest.mark.parametrize(
    ("options", "limiter"),
    [
        ({}, "hardware"),
        ({"vgprs": 65}, "VGPRs"),
        ({"sgprs": 101}, "SGPRs"),
        ({"workgroup": (128, 128)}, "work-group size"),
        ({"workgroup": (256, 256), "lds_bytes": 32768}, "LDS"),
    ],
)
def test_limiter(options, limiter):
    assert occupancy(ra.gpu("gfx906"), **options).limiter == limiter


def random_attributes(rng):
    size = rng.choice([32, 64, 96, 128, 192, 256, 320, 512, 768, 1024])
    fewest = rng.randint(1, 10)
    choices = {
        WORKGROUP: f"{rng.choice([1, size, size // 2])},{size}",
        WAVES: rng.choice([f"{fewest}", f"{fewest},{rng.randint(fewest, 12)}"]),
        NUM_VGPR: str(rng.choice([8, 23, 40, 64, 100, 128, 200, 256])),
        NUM_SGPR: str(rng.choice([24, 41, 64, 80, 100, 120])),
        AGPR_ALLOC: rng.choice(["0", "6", "4,32"]),
        LDS_SIZE: str(rng.choice([1000, 9000, 20000, 65536])),
        "amdgpu-no-flat-scratch-init": "",
    }
    return {key: value for key, value in choices.items() if rng.random() < 0.55}


def quoted(attributes):
    return " ".join(f'"{key}"="{value}"' for key, value in attributes.items())


@pytest.mark.llvm
@pytest.mark.parametrize(("name", "features"), MODES)
def test_budgets_are_llvms(name, features):
    """Keep more values live than any budget holds, and see how high LLVM goes."""
    rng, gpu = random.Random(name + features), ra.gpu(name, features)
    cases = [{}, *(random_attributes(rng) for _ in range(14))]
    kinds = {"vgpr": 257, "sgpr": 109}
    ir = [
        f"  define amdgpu_kernel void @f{n}() {quoted(each)} {{ ret void }}"
        for n, each in enumerate(cases)
    ]
    functions = []
    for n, attributes in enumerate(cases):
        counts = kinds | ({"agpr": 257} if budget_of(gpu, attributes).agprs else {})
        regs = [
            (f"%{file}{i}", f"{file}_32") for file, count in counts.items() for i in range(count)
        ]
        lines = [f"S_NOP 0, implicit-def {reg}:{kind}" for reg, kind in regs]
        lines += [f"S_NOP 0, implicit {reg}" for reg, _ in regs]
        body = "\n    ".join(["  bb.0:", *lines])
        functions.append(f"---\nname: f{n}\ntracksRegLiveness: true\nbody: |\n{body}\n...")
    text = "\n".join(["--- |", *ir, "...", *functions, ""])
    output = llvm.llc(
        text, f"-mattr={features}", "-run-pass=greedy,virtregrewriter", mcpu=name
    ).stdout
    for attributes, body in zip(cases, output.split("\nbody:")[1:], strict=True):
        body = body.split("\n...")[0]
        tops = [
            max(map(int, re.findall(rf"\${file}gpr(\d+)", body)), default=-1) + 1 for file in "vas"
        ]
        budget = budget_of(gpu, attributes)
        copier = name == "gfx908"
        assert tops == [budget.vgprs - copier, budget.agprs, budget.sgprs], attributes


@pytest.mark.llvm
@pytest.mark.parametrize(("name", "features"), MODES)
def test_occupancy_is_llvms(name, features):
    rng, gpu = random.Random(name + features), ra.gpu(name, features)
    cases, lines = [], []
    for n in range(60):
        attributes = {
            k: v for k, v in random_attributes(rng).items() if k in (WORKGROUP, WAVES, LDS_SIZE)
        }
        budget = budget_of(gpu, attributes)
        clobbers = [
            f"~{{v{rng.randrange(budget.vgprs - 1) // rng.choice([1, 4])}}}",
            f"~{{s{rng.randrange(budget.sgprs - 8)}}}",
        ]
        clobbers += [f"~{{a{rng.randrange(budget.agprs)}}}"] if budget.agprs and n % 2 else []
        call = f'call void asm sideeffect "", "{",".join(clobbers)}"()'
        lines.append(
            f"define amdgpu_kernel void @f{n}() {quoted(attributes)} {{\n{call}\nret void\n}}"
        )
        cases.append(budget)
    text = llvm.llc("\n".join(lines), f"-mattr={features}", mcpu=name, language="ir").stdout
    for budget, report in zip(cases, text.split("; Kernel info:")[1:], strict=True):
        said = {key: int(value) for key, value in re.findall(r"; (\w+): (\d+)", report)[::-1]}
        counts = said["NumVgprs"], said["TotalNumSgprs"], said.get("NumAgprs", 0)
        ours = occupancy(gpu, *counts, budget.workgroup, said["LDSByteSize"], budget.padding)
        assert ours.waves == said["Occupancy"], (budget, said)
