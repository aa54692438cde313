"""Changes a function's budget by rewriting its attributes, so that `llc` sees the same one."""

from collections.abc import Iterator

from amdgpu_ra.errors import BudgetError, OutOfRegistersError
from amdgpu_ra.ir.function import INFO, Function
from amdgpu_ra.ir.instruction import Operand
from amdgpu_ra.ir.reserved import allocatable, top_registers
from amdgpu_ra.target.budget import (
    AGPR_ALLOC,
    LDS_SIZE,
    NUM_SGPR,
    NUM_VGPR,
    WAVES,
    WORKGROUP,
)
from amdgpu_ra.target.occupancy import round_up
from amdgpu_ra.target.registers import PhysReg, numbered, register_at


def with_budget(
    fn: Function,
    vgprs: int | None = None,
    sgprs: int | None = None,
    agprs: int | None = None,
    workgroup: int | None = None,
    waves: int | None = None,
) -> Function:
    """A copy of `fn` that may use that many registers of each file.

    `workgroup` is the largest work-group size, as in `__launch_bounds__`, and `waves` is the
    fewest waves per SIMD, as in `amdgpu_waves_per_eu`. Both set the budget indirectly.
    """
    asked = {"vgprs": vgprs, "sgprs": sgprs, "agprs": agprs, "workgroup": workgroup, "waves": waves}
    new = fn.copy()
    for name, value in asked.items():
        least = 0 if name == "agprs" else 1
        if value is not None and (value != int(value) or value < least):
            raise BudgetError(f"{name}={value!r} must be a whole number above 0.")
    if all(value is None for value in asked.values()):
        return new
    if workgroup is not None:
        _set_workgroup(new, workgroup)
    if waves is not None:
        _set_waves(new, waves)
    if vgprs is not None or agprs is not None:
        _set_vector_budget(new, vgprs, agprs)
    if sgprs is not None:
        _set_scalar_budget(new, sgprs)
    _move_top_registers(fn, new)
    _check_fixed_registers(fn, new)
    return new


def _set_workgroup(fn: Function, size: int) -> None:
    if size > 1024:
        raise BudgetError(f"workgroup={size} is too large: the hardware's limit is 1024.")
    fn.attributes[WORKGROUP] = f"1,{size}"


def _set_waves(fn: Function, waves: int) -> None:
    fn.attributes.pop(WAVES, None)
    fewest, most = fn.budget.waves
    if not fewest <= waves <= most:
        raise BudgetError(
            f"LLVM would ignore waves={waves}: with its work-group size and LDS, {fn.name} runs "
            f"{fewest} to {most} waves per SIMD on {fn.gpu}. Ask for one of those, "
            "or pass workgroup=."
        )
    fn.attributes[WAVES] = str(waves)


def _try(fn: Function, changes: list[dict[str, str]]) -> Iterator[None]:
    """Give `fn` each set of attributes in turn: first as it is, then without its caps on waves.

    LLVM raises a small budget when fewer waves fit anyway. The caps say so; the LDS that the
    function really uses is recorded elsewhere and still limits its occupancy.
    """
    own = dict(fn.attributes)
    uncapped = dict(own)
    if WAVES in own:
        uncapped[WAVES] = own[WAVES].split(",")[0]
    if LDS_SIZE in own:
        uncapped[LDS_SIZE] = ",".join(["0", *own[LDS_SIZE].split(",")[1:]])
    for base in (own, uncapped):
        for change in changes:
            fn.attributes = base | change
            yield


def _set_vector_budget(fn: Function, vgprs: int | None, agprs: int | None) -> None:
    gpu, before = fn.gpu, fn.budget
    if agprs and not gpu.has_agprs:
        raise BudgetError(f"{gpu} has no AGPRs, so agprs={agprs} cannot be met.")
    wanted = vgprs or (agprs if agprs and not gpu.unified_file else before.vgprs)
    changes = [{NUM_VGPR: str(wanted)}]
    if gpu.unified_file:
        # There the attribute counts double, and a second one shares the total out.
        shares = [agprs] if agprs is not None else range(before.agprs // 4 * 4, -1, -4)
        changes += [
            {NUM_VGPR: str((wanted + each + 1) // 2), AGPR_ALLOC: f"{each},{each}"}
            for each in shares
        ]
        if fn.attributes.get(AGPR_ALLOC) == "0":
            changes.insert(1, {NUM_VGPR: str(wanted // 2)})
    for _ in _try(fn, changes):
        if fn.budget.vgprs == wanted and agprs in (None, fn.budget.agprs):
            return

    fn.attributes.pop(NUM_VGPR)
    free = fn.budget
    ceiling = free.vgprs + free.agprs if gpu.unified_file else free.vgprs
    taken = wanted + (agprs or 0) if gpu.unified_file else wanted
    if wanted > 256 or taken > ceiling:
        cause = (
            f"the most is {min(ceiling, 256) if agprs is None else ceiling}, "
            f"set by {free.vgpr_source}"
            + (". Pass a smaller workgroup= or waves= too" if free.waves[0] > 1 else "")
        )
    elif wanted + (agprs or 0) < free.padding[0]:
        cause = _floor(fn, free.padding[0])
    elif gpu.unified_file:
        cause = "there AGPRs come in fours and VGPRs in twos"
    else:
        cause = "there the VGPR and AGPR budgets are one number"
    asked = f"vgprs={wanted}" + (f", agprs={agprs}" if agprs is not None else "")
    raise BudgetError(f"LLVM cannot express {asked} for {fn.name} on {gpu}: {cause}.")


def _set_scalar_budget(fn: Function, sgprs: int) -> None:
    vector = fn.budget.vgprs, fn.budget.agprs
    for _ in _try(fn, [{NUM_SGPR: str(sgprs + fn.budget.sgpr_reserve)}]):
        if fn.budget.sgprs == sgprs and (fn.budget.vgprs, fn.budget.agprs) == vector:
            return
    fn.attributes.pop(NUM_SGPR)
    free = fn.budget
    if sgprs > free.sgprs:
        cause = f"the most is {free.sgprs}, set by {free.sgpr_source}"
    elif sgprs + free.sgpr_reserve < free.padding[1]:
        cause = _floor(fn, free.padding[1] - free.sgpr_reserve)
    else:
        cause = "its arguments arrive in more SGPRs than that"
    raise BudgetError(f"LLVM cannot express sgprs={sgprs} for {fn.name} on {fn.gpu}: {cause}.")


def _floor(fn: Function, least: int) -> str:
    return (
        f"with its work-group size no more than {fn.budget.waves[1]} waves fit, so LLVM raises any "
        f"budget to {least}. Ask for that many, or pass workgroup= to allow smaller groups"
    )


def _move_top_registers(old: Function, new: Function) -> None:
    """Registers that were reserved at the top of the old budget go to the top of the new one."""
    was, tops = top_registers(old), top_registers(new)
    moved = {}
    for key in was:
        if (reg := old.info_register(key)) and reg.index >= was[key].index:
            if key not in tops:
                raise BudgetError(
                    f"sgprs={new.budget.sgprs} leaves no room for reserved registers."
                )
            moved[key] = tops[key]
    if old.info_register("longBranchReservedReg") and old.budget.sgprs != new.budget.sgprs:
        lowest = min((reg.index for reg in moved.values() if reg.file == "sgpr"), default=0)
        if pair := numbered("sgpr", (lowest or new.budget.sgprs) // 2 * 2 - 2, 2):
            moved["longBranchReservedReg"] = pair
    new.fields[INFO] = new.info | {key: str(reg) for key, reg in moved.items()}
    if (descriptor := old.info_register("scratchRSrcReg")) and "scratchRSrcReg" in moved:
        _rename(new, descriptor, moved["scratchRSrcReg"])


def _rename(fn: Function, old: PhysReg, new: PhysReg) -> None:
    def moved(operand: Operand) -> Operand:
        if isinstance(operand, str) or not isinstance(reg := operand.reg, PhysReg):
            return operand
        if reg.mask & ~old.mask:
            return operand
        return operand.with_reg(register_at(reg.unit - old.unit + new.unit, reg.units) or reg)

    for block in fn.blocks:
        for at, instruction in enumerate(block.instructions):
            if any(moved(each) is not each for each in instruction.regs):
                block.instructions[at] = instruction.with_operands(map(moved, instruction.operands))


def _check_fixed_registers(old: Function, new: Function) -> None:
    """Arguments and calls name physical registers, which no allocator can move."""
    limits = {
        file: limit
        for file in ("sgpr", "vgpr", "agpr")
        if (limit := getattr(new.budget, f"{file}s")) < getattr(old.budget, f"{file}s")
    }
    usable_before, usable = allocatable(old), allocatable(new)
    for instruction in old.instructions():
        for reg in (each.reg for each in instruction.regs):
            if (
                isinstance(reg, PhysReg)
                and reg.file in limits
                and reg.mask & usable_before & ~usable
            ):
                limit, end = limits[reg.file], reg.index + reg.width
                # The reserved SGPRs go above it: EXEC's copy, and an aligned scratch descriptor.
                enough = round_up(end, 4) + 6 if reg.file == "sgpr" else max(end, limit + 1)
                source = new.budget.sgpr_source if reg.file == "sgpr" else new.budget.vgpr_source
                raise OutOfRegistersError(
                    f"{old.source}:{instruction.line}: {instruction.opcode} must use {reg}, which "
                    f"is outside what a budget of {limit} leaves free, set by {source}. "
                    f"Raise it to {enough} or more."
                )
