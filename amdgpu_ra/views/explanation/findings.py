"""A diagnosis in words, a section for each question, in the order that a tuner asks them."""

from collections import defaultdict

from amdgpu_ra import llvm
from amdgpu_ra.explain.advice import can_grow
from amdgpu_ra.explain.demand import Pool, Value
from amdgpu_ra.explain.diagnosis import Diagnosis, next_wave
from amdgpu_ra.explain.figures import Figures
from amdgpu_ra.explain.spills import Cause, Spill
from amdgpu_ra.explain.what_if import NO_CLAUSES, Trial
from amdgpu_ra.ir.reserved import reserved
from amdgpu_ra.passes.resources.steps import KeptInRegisters
from amdgpu_ra.views.explanation.causes import origin, reason
from amdgpu_ra.views.explanation.sections import Grid, Section
from amdgpu_ra.views.rows import one_line
from amdgpu_ra.views.words import count, figure, listed

MOST_ROWS = 6
_HOW = {
    "workgroup": "workgroup is __launch_bounds__ in HIP and amdgpu_flat_work_group_size in OpenCL: "
    "launch no more threads than that.",
    "waves": "waves is amdgpu_waves_per_eu in HIP and OpenCL, and waves_per_eu in Triton.",
}


def headline(found: Diagnosis) -> str:
    fn, figures = found.result.before, found.figures
    name = f"{fn.name} for {fn.gpu}"
    if figures is None:
        return f"{name} could not be allocated."
    waves = f", and runs {count(figures.waves, 'wave')} per SIMD" if fn.is_entry else ""
    if not figures.spills:
        copies = count(figures.agpr_copies, "copy", "copies")
        but = f" It makes {copies} to or from AGPRs." if figures.agpr_copies else ""
        return f"{name} does not spill{waves}.{but}"
    what = f"spills {count(len(found.spills), 'value')}" if found.spills else "has spill code"
    loops = f"{figures.spills_in_loops or 'none'} of them in loops"
    return f"{name} {what} ({figures.spills:,} stores and reloads, {loops}){waves}."


def sections(found: Diagnosis) -> list[Section]:
    return [
        Section("What went wrong", [str(found.failure)] if found.failure else []),
        Section("Why it spills", _why(found) if found.figures else []),
        Section("Budget", _budget(found)),
        Section("Tried by allocating again", _tried(found)),
        *(_peak(found, pool) for pool in pools_that_matter(found)),
        Section("Costliest spills", _costliest(found) if found.figures else []),
        Section("Occupancy", _occupancy(found)),
        Section("Copies", _copies(found)),
        Section("How far to trust this", _trust(found)),
    ]


def pools_that_matter(found: Diagnosis) -> list[Pool]:
    demand = found.demand
    scalar, vector = demand.scalar, demand.vector
    files = {each.file for each in found.spills}
    limits = found.figures and found.result.occupancy.limiter == "SGPRs"
    pools = [scalar] if "sgpr" in files or limits or scalar.peak > scalar.usable else []
    if not pools or files - {"sgpr"} or vector.peak > vector.usable:
        pools.insert(0, vector)
    return [pool for pool in pools if pool.peak]


def _why(found: Diagnosis) -> list[str]:
    groups: dict[tuple[Cause, Pool], list[Spill]] = defaultdict(list)
    for spill in found.spills:
        groups[spill.cause, spill.pool].append(spill)
    lines = []
    for (cause, _), spills in groups.items():
        worst = max(spills, key=lambda each: each.needed - each.available)
        size = count(sum(each.value.dwords for each in spills), "dword")
        values = f"{count(len(spills), 'value')}, {size}"
        lines.append(f"{cause.value.capitalize()} ({values}): {reason(worst)}")
    return lines + _destinations(found) if lines else []


def _destinations(found: Diagnosis) -> list[str]:
    result, lines = found.result, []
    tallies, steps = result.tallies, result.resources.steps
    if tallies["sgpr stores"].number:
        lines.append("Spilled SGPRs go to lanes of a VGPR, which costs no trip to memory.")
    if through := tallies["sgpr scratch"].number:
        lines.append(f"SGPRs that got no lanes take {through} accesses to scratch.")
    if kept := sum(isinstance(each, KeptInRegisters) and each.whole for each in steps):
        other = "unused registers of the other vector file"
        lines.append(f"{other.capitalize()} take the place of {count(kept, 'spill slot')}.")
    if result.scratch_bytes:
        lines.append(f"Scratch is {result.scratch_bytes:,} bytes per lane.")
    if found.recomputed:
        lines.append(f"Recomputed and never stored: {count(len(found.recomputed), 'more value')}.")
    return [" ".join(lines)] if lines else []


def _budget(found: Diagnosis) -> list[str]:
    fn = found.result.after
    budget, lines = fn.budget, [f"{fn.budget}."]
    if budget.vgpr_source == budget.sgpr_source:
        agprs = f", {budget.agprs} AGPRs" if budget.agprs else ""
        sizes = f"{budget.vgprs} VGPRs{agprs} and {budget.sgprs} SGPRs"
        lines = [f"{sizes}, set by {budget.vgpr_source}."]
    for pool in pools_that_matter(found):
        purposes = [why for reg, why in reserved(fn).items() if reg.file in pool.files]
        if found.spills and purposes and pool.usable < pool.budget:
            names = listed(list(dict.fromkeys(purposes)), 6)
            vcc = ", VCC included," if pool.name == "SGPRs" else ""
            lines.append(f"{pool.usable} {pool.name}{vcc} are left after those for {names}.")
    if found.spills and not can_grow(found.demand, found.spills):
        lines.append("No setting gives it more, so the code has to change.")
    return [" ".join(lines)]


def _trial_row(label: str, figures: Figures | None, is_entry: bool) -> list[object]:
    if figures is None:
        return [label, "-", "", "-", "-", "-", "-", "-", "-" if is_entry else ""]
    counts = figures.vgprs, figures.agprs or "", figures.sgprs, figures.spills
    waves = figures.waves if is_entry else ""
    return [label, *counts, figures.spills_in_loops, figures.scratch_bytes, figures.copies, waves]


def _tried(found: Diagnosis) -> list[str | Grid]:
    if not found.trials:
        return []
    is_entry = found.result.before.is_entry
    rows = [_trial_row("as it is", found.figures, is_entry)]
    rows += [_trial_row(each.label, each.figures, is_entry) for each in found.trials]
    headings = "change", "VGPRs", "AGPRs", "SGPRs", "spills", "in loops", "scratch", "copies"
    verdicts = [_verdict(each, found.figures, is_entry) for each in found.trials]
    notes = [how for knob, how in _HOW.items() if any(knob in t.setting for t in found.trials)]
    if any(each.change == NO_CLAUSES for each in found.trials):
        notes.append("There are no clauses if you compile with XNACK off, as in gfx90a:xnack-.")
    return [*verdicts, Grid((*headings, "waves"), rows), *([" ".join(notes)] if notes else [])]


def _verdict(trial: Trial, now: Figures | None, is_entry: bool) -> str:
    new = trial.figures
    if new is None:
        return f"With {trial.label} it fails: {trial.refusal}"
    if now is None or new.spills == now.spills:
        spills = f"has {new.spills:,} stores and reloads" if new.spills else "does not spill"
        spills = f"allocates, and {spills}" if now is None else f"still {spills}"
    elif not now.spills:
        spills = f"needs {new.spills:,} stores and reloads"
    elif new.spills:
        spills = f"goes from {now.spills:,} stores and reloads to {new.spills:,}"
    else:
        spills = "does not spill"
    waves = ""
    if now and is_entry:
        had, way = count(now.waves, "wave"), "rises" if new.waves > now.waves else "falls"
        moves = f"stays at {had}" if new.waves == now.waves else f"{way} from {had} to {new.waves}"
        waves = f", and occupancy {moves}"
    setting = f"{trial.label}," if "," in trial.label else trial.label
    return f"With {setting} it {spills}{waves}."


def _peak(found: Diagnosis, pool: Pool) -> Section:
    demand, row = found.demand, pool.pressure.index(pool.peak)
    entry = demand.entries[row]
    depth, place = demand.liveness.cfg.loop_depth(entry.block), demand.debug.place(entry.code)
    where = f"bb.{entry.block}"
    if depth:
        where += f", loop depth {depth}"
    if place:
        where += f", {place}"
    opcode = entry.code.parts[-1].opcode.name
    lines = [f"{pool.peak} dwords at row {demand.row_in_input(row)} ({where}), at {opcode}."]
    if (loose := max(demand.pressure_without_clauses(pool))) < pool.peak:
        lines.append(f"Without soft clauses the peak would be {loose}.")
    lines += _added(found, pool)

    groups: dict[tuple[str, str], list[Value]] = defaultdict(list)
    for value in demand.live(pool, row):
        groups[str(value.place or value.opcode), demand.role(value.reg, row)].append(value)
    rows: list[list[object]] = []
    for (_, role), values in sorted(groups.items(), key=lambda item: -_size(item[1])):
        names = tuple(dict.fromkeys(name for each in values for name in each.names))
        values.sort(key=lambda each: -each.dwords)
        opcodes = values[0].opcode
        if any(each.opcode != values[0].opcode for each in values):
            opcodes += ", …"
        source = origin(values[0]._replace(names=names))
        rows.append([_size(values), source, opcodes, role, listed([v.reg for v in values], 3)])
    if len(rows) > MOST_ROWS + 1:
        rest = sorted(groups.values(), key=lambda values: -_size(values))[MOST_ROWS:]
        others = count(sum(map(len, rest)), "other")
        rows[MOST_ROWS:] = [[sum(map(_size, rest)), "", "", "", others]]
    grid = Grid(("dwords", "source", "written by", "in the loop", "values"), rows)
    return Section(f"Live at the peak of {pool.name}", [" ".join(lines), grid])


def _size(values: list[Value]) -> int:
    return sum(each.dwords for each in values)


def _added(found: Diagnosis, pool: Pool) -> list[str]:
    """The part that the code asked for, and the part that is the allocator's."""
    if found.figures is None:
        return []
    if pool.peak > pool.usable:
        out = _size([each.value for each in found.spills if each.file in pool.files])
        ways = [f"spilled {count(out, 'dword')}"] if out else []
        if any(each.file in pool.files for each in found.recomputed):
            ways.append("recomputed some")
        if found.figures.agpr_copies and pool.files in (("vgpr",), ("agpr",)):
            ways.append("copied values to the other vector file and back")
        remedy = f" The allocator {listed(ways)}." if ways else ""
        return [f"That is {pool.peak - pool.usable} too many before allocation.{remedy}"]
    if any(each.file in pool.files for each in found.spills):
        return [f"By count alone, that would fit the {pool.usable}."]
    if pool.name == "SGPRs":
        return [f"The function ends with {found.figures.sgprs}, extra and reserved ones included."]
    used = sum(getattr(found.figures, f"{file}s") for file in pool.files)
    if used < pool.peak:
        return [f"The allocated code uses {used}."]
    if used == pool.peak:
        return ["The allocator added none."]
    lines = [f"That was there before allocation, which ends with {used - pool.peak} more."]
    if found.demand.liveness.calls:
        lines.append("Arguments have fixed registers, and those that survive a call are high ones.")
    return lines


def _costliest(found: Diagnosis) -> list[str | Grid]:
    if not found.spills:
        return []
    rows = [
        [
            *(each.value.reg, each.value.dwords, origin(each.value) or each.value.opcode),
            *(each.stores, each.reloads, each.loop_depth, figure(each.cost), each.cause.value),
        ]
        for each in found.spills[:MOST_ROWS]
    ]
    headings = "value", "dwords", "from", "stores", "reloads", "loop depth", "cost", "cause"
    more = len(found.spills) - MOST_ROWS
    note = f"And {more} more. " if more > 0 else ""
    return [Grid(headings, rows), f"{note}Cost estimates how often a wave runs that spill code."]


def _occupancy(found: Diagnosis) -> list[str]:
    if found.figures is None or not found.result.before.is_entry:
        return []
    needs = [
        f"{each.allowed:,} {each.resource} or fewer (it has {each.used:,})"
        if each.used is not None
        else f"a change to the {each.resource}"
        for each in next_wave(found.result)
    ]
    ending = f" One more needs {listed(needs)}." if needs else ""
    return [f"{found.result.occupancy}.{ending}"]


def _copies(found: Diagnosis) -> list[str]:
    if found.figures is None or not found.figures.copies:
        return []
    figures, given = found.figures, {each.id for each in found.demand.fn.instructions()}
    code = found.result.after.instructions()
    added = sum(each.opcode.is_copy and each.id not in given for each in code)
    agprs = f", {figures.agpr_copies} to or from AGPRs" if figures.agpr_copies else ""
    return [
        f"{count(figures.copies, 'copy', 'copies')}: {figures.copies_in_loops} in loops, "
        f"{added} added by splitting{agprs}."
    ]


def _trust(found: Diagnosis) -> list[str]:
    return [
        f"{_agreement(found)} These are LLVM {llvm.VERSION}'s decisions for this order of "
        "instructions. Another version, or a compile straight from source, can differ, and the "
        "scheduler reorders code for a new budget. Nothing was timed."
    ]


def _agreement(found: Diagnosis) -> str:
    reference = found.reference
    if reference is None:
        return "llc was not asked."
    if reference.figures is None:
        fails = "fails too" if found.failure else "fails"
        return f"llc {fails}: {reference.refusal.rstrip('.')}."
    if found.failure:
        return "llc does allocate the same MIR."
    if (first := reference.difference) is None:
        return "llc gives the same code for the same MIR."
    ours, theirs = (one_line(each, 70) if each else "nothing" for each in first[2:])
    return (
        f"llc differs on the same MIR, with {reference.figures.vgprs} VGPRs and "
        f"{reference.figures.spills} stores and reloads. It first differs at instruction "
        f"{first.position} of bb.{first.block}, where it has {theirs} for our {ours}."
    )
