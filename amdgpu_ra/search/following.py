"""Policies under which greedy first hands out the registers of a plan, then sees to the rest."""

from collections.abc import Iterator
from dataclasses import replace

from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.policies import Contest, Policies, Waiting
from amdgpu_ra.search.events import PLANNED
from amdgpu_ra.target.registers import PhysReg


def following(allocation: Allocation, planned: dict[VirtReg, PhysReg]) -> Policies:
    base, readers = allocation.policies, allocation.editor.references

    def is_tempted(reg: VirtReg) -> bool:
        """It is copied to or from another register than its own, and would take that if free."""
        pairs = filter(None, (entry.code.copy_operands() for entry in readers(reg)))
        fixed = [each.reg for pair in pairs for each in pair if isinstance(each.reg, PhysReg)]
        return any(each.file != "special" and each is not planned[reg] for each in fixed)

    ranks = {reg: rank for rank, reg in enumerate(sorted(planned, key=is_tempted))}

    def priority(waiting: Waiting) -> float:
        if waiting.reg in ranks:
            return PLANNED - ranks.pop(waiting.reg)
        return base.priority(waiting)

    def choose(reg: VirtReg, free: Iterator[PhysReg]) -> PhysReg | None:
        passed = []
        for register in free if reg in planned else ():
            if register is planned[reg]:
                return register
            passed.append(register)
        return base.choose(reg, iter(passed) if reg in planned else free)

    def should_evict(contest: Contest) -> bool:
        return not contest.evictor_claims_hint and base.should_evict(contest)

    def may_split(reg: VirtReg, kind: str) -> bool:
        return kind != "hint" and base.may_split(reg, kind)

    return replace(
        base, priority=priority, choose=choose, should_evict=should_evict, may_split=may_split
    )
