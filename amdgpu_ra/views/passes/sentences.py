"""The words for the events of these passes. Importing this adds them to `sentence`."""

from collections.abc import Iterable

from amdgpu_ra.ir.instruction import Instruction
from amdgpu_ra.passes import banks_events as banks
from amdgpu_ra.passes import clauses, nsa, nsa_shrink, waterfall
from amdgpu_ra.passes.clauses_finder import ClauseLimitsSet, LoadJoined, LoadRefused, Obstacle
from amdgpu_ra.passes.reassigning import Barred, CeilingSet
from amdgpu_ra.passes.scc_copies import SccCopyLowered
from amdgpu_ra.regalloc.events import Blocker
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Event
from amdgpu_ra.views.sentences import in_the_way, sentence
from amdgpu_ra.views.words import capitalised, count, listed

_KINDS = {"vmem": "vector", "smem": "scalar"}


def said(event: Event) -> str:
    return sentence(event) or ""


def name_of(instruction: Instruction) -> str:
    """An instruction goes by its result, or else by its opcode."""
    if instruction.opcode.result_count and instruction.regs:
        result = instruction.regs[0]
        name = result.reg.short if isinstance(result.reg, PhysReg) else str(result.reg)
        return f"{name}.{result.sub}" if result.sub else name
    return instruction.opcode.name


def _the(instruction: Instruction) -> str:
    name = name_of(instruction)
    if name == instruction.opcode.name:
        return "the store" if instruction.has("store") else name
    return f"the {'load of' if instruction.has('load') else 'instruction for'} {name}"


def _opening(instruction: Instruction) -> str:
    return capitalised(_the(instruction))


def shorts(registers: Iterable[PhysReg | None]) -> str:
    return ", ".join(each.short if each else "nowhere" for each in registers)


def barrier(obstacle: Barred | Blocker) -> str:
    return f"it {obstacle.value}" if isinstance(obstacle, Barred) else in_the_way(obstacle)


# Soft clauses


@sentence.register
def _limits_set(event: ClauseLimitsSet) -> str:
    vgprs, sgprs, waves = event.limits
    return (
        f"A clause may have {count(event.max_length, 'load')}. It may take pressure up to {vgprs} "
        f"VGPRs and {sgprs} SGPRs, and must leave room for {count(waves, 'wave')}."
    )


@sentence.register
def _load_joined(event: LoadJoined) -> str:
    what = f"joins as number {event.length}"
    if event.length == 1:
        what = f"begins a run of {_KINDS[event.kind]} loads"
    return (
        f"The load of {name_of(event.instruction)} {what}. With no input freed, that takes "
        f"{count(event.need.vgprs, 'VGPR')} and {count(event.need.sgprs, 'SGPR')}."
    )


@sentence.register
def _load_refused(event: LoadRefused) -> str:
    detail = f" ({event.reg})" if event.reg else ""
    if need := event.need:
        mine, limit = {
            Obstacle.VGPR_PRESSURE: (need.vgprs, event.limits.vgprs),
            Obstacle.SGPR_PRESSURE: (need.sgprs, event.limits.sgprs),
        }.get(event.obstacle, (need.waves, event.limits.waves))
        detail = f" ({mine} against {limit})"
    outcome = {0: "it cannot begin a run", 1: "the load before it stays alone"}.get(
        event.length, f"the run ends with {event.length} loads"
    )
    return f"{_opening(event.instruction)} {event.obstacle.value}{detail}, so {outcome}."


@sentence.register
def _clause_formed(event: clauses.ClauseFormed) -> str:
    what = f"{len(event.loads)} {_KINDS[event.kind]} loads are a clause"
    if event.form == "bundle":
        return f"{what}. They become one BUNDLE, whose results are early-clobber."
    if not event.dying:
        return f"{what}. No input dies in it, so it needs no KILL."
    return f"{what}. Each input that would die in it gets a KILL: {listed(list(event.dying))}."


@sentence.register
def _occupancy_lowered(event: clauses.OccupancyLowered) -> str:
    return f"The function waits for memory, so it goes from {event.old} waves to {event.new}."


# NSA


@sentence.register
def _ceiling_set(event: CeilingSet) -> str:
    return (
        f"No range may move to v{event.vgprs} or above: the budget is {event.budget}, "
        f"and there must still be room for {count(event.waves, 'wave')}."
    )


@sentence.register
def _classified(event: nsa.Classified) -> str:
    if event.status is nsa.Status.NOT_NSA:
        why = "its address is one operand already"
    elif event.pin and event.pinned:
        why = f"{event.pinned.reg} {event.pin.value}"
    else:
        why = f"its addresses are in {shorts(event.registers)}"
    return f"{_opening(event.instruction)} is {event.status.name}: {why}."


def run_tried(tried: nsa.RunTried) -> str:
    return (
        f"A run from {tried.start.short} fails: {tried.reg} cannot have {tried.register.short}, "
        f"since {barrier(tried.obstacle)}."
    )


@sentence.register
def _run_searched(event: nsa.RunSearched) -> str:
    if event.found:
        return f"The lowest free run for {_the(event.instruction)} is {shorts(event.found)}."
    return f"No run below v{event.ceiling} is free: {len(event.failures)} tried."


@sentence.register
def _gave_up(event: nsa.GaveUp) -> str:
    broken = f" ({listed([name_of(each) for each in event.broken])})" if event.broken else ""
    undone = "" if event.setback is nsa.Setback.REPEATED else ", and its addresses go back"
    return f"{_opening(event.instruction)} {event.setback.value}{broken}. It stays NSA{undone}."


@sentence.register
def _made_contiguous(event: nsa.MadeContiguous) -> str:
    how = f"move from {shorts(event.old)} to {shorts(event.new)}"
    if event.old == event.new:
        how = f"are in {shorts(event.new)} already, thanks to an earlier move"
    return (
        f"The addresses of {_the(event.instruction)} {how}. That saves {event.bytes_saved} bytes."
    )


@sentence.register
def _shrunk(event: nsa_shrink.Shrunk) -> str:
    return (
        f"The address becomes the one tuple {event.address.short}, and the instruction shrinks "
        f"from {event.old_bytes} bytes to {event.new_bytes}."
    )


@sentence.register
def _not_shrunk(event: nsa_shrink.NotShrunk) -> str:
    return f"The addresses are not consecutive, so the instruction keeps its {event.bytes} bytes."


# Banks


@sentence.register
def _stall_found(event: banks.StallFound) -> str:
    movable = list(dict.fromkeys(each.reg for each in event.candidates))
    outlook = f"{listed(movable)} could move" if movable else "none of them can move"
    return (
        f"{_opening(event.instruction)} has inputs that share a bank, estimated at "
        f"{count(event.stalls, 'stall')}: {outlook}."
    )


@sentence.register
def _banks_priced(event: banks.BanksPriced) -> str:
    best = min(event.stalls_by_bank.values())
    outlook = f"the best free bank gives {best}"
    if best >= event.stalls:
        outlook = "no free bank gives fewer, so it stays"
    return (
        f"{event.candidate.reg} (weight {event.candidate.weight.total}) has its turn. In "
        f"{event.register.short} its readers have {count(event.stalls, 'stall')}, and {outlook}."
    )


@sentence.register
def _bank_searched(event: banks.BankSearched) -> str:
    if event.found:
        return (
            f"The lowest register of bank {event.bank} free for {event.reg} is {event.found.short}."
        )
    return f"Bank {event.bank} has no register free for {event.reg}."


@sentence.register
def _bank_changed(event: banks.BankChanged) -> str:
    return (
        f"{event.reg} moves from {event.old.short} to {event.new.short}, and its readers' stalls "
        f"fall from {event.old_stalls} to {event.new_stalls}."
    )


@sentence.register
def _stalls_counted(event: banks.StallsCounted) -> str:
    return f"The estimate was {count(event.before, 'stall')}, and is now {event.after}."


# Waterfall loops and SCC


@sentence.register
def _loop_needed(event: waterfall.LoopNeeded) -> str:
    operands = listed([event.instruction.operands[at] for at in event.positions])
    return (
        f"{event.instruction.opcode} takes {operands} from SGPRs, but finds vector registers "
        "there. It needs a loop."
    )


@sentence.register
def _scc_checked(event: waterfall.SccChecked) -> str:
    if event.reader:
        return f"SCC is live here: {event.reader.opcode} reads it before anything writes it."
    if event.live_into is not None:
        return f"SCC is live here: nothing below writes it, and bb.{event.live_into} needs it."
    return "SCC is dead here, so the loop may overwrite it."


@sentence.register
def _copied_to_vgprs(event: waterfall.CopiedToVgprs) -> str:
    return f"{event.operand.reg} is first copied to VGPRs as {event.copy}, since {event.reason}."


@sentence.register
def _loop_built(event: waterfall.LoopBuilt) -> str:
    return (
        f"bb.{event.header} reads the first waiting lane's value into SGPRs, and leaves on only "
        "the lanes that share it."
    )


@sentence.register
def _scc_copy_lowered(event: SccCopyLowered) -> str:
    return (
        f"The copy {'from' if event.saves else 'to'} SCC becomes "
        f"{count(len(event.instructions), 'instruction')} for a register of {event.bits} bits."
    )
