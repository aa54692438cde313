"""A diagnosis as plain values, for JSON."""

from typing import Any

from amdgpu_ra import llvm
from amdgpu_ra.explain.demand import Demand, Pool, Value
from amdgpu_ra.explain.diagnosis import Diagnosis, next_wave
from amdgpu_ra.explain.figures import Figures
from amdgpu_ra.explain.spills import Spill
from amdgpu_ra.views.explanation.causes import story
from amdgpu_ra.views.explanation.findings import headline

Json = dict[str, Any]


def as_data(found: Diagnosis) -> Json:
    fn, reference = found.result.before, found.reference
    budget = "vgprs", "agprs", "sgprs", "vgpr_source", "sgpr_source"
    occupancy = llc = None
    if found.figures and fn.is_entry:
        occupancy = {
            "waves": found.result.occupancy.waves,
            "limiter": found.result.occupancy.limiter,
            "next_wave": [each._asdict() for each in next_wave(found.result)],
        }
    if reference:
        both_fail = bool(found.failure) and not reference.figures
        both_work = bool(found.figures and reference.figures)
        llc = {
            "agrees": both_fail or (both_work and not reference.difference),
            "difference": str(reference.difference) if reference.difference else None,
            "figures": _figures(reference.figures),
            "refusal": reference.refusal or None,
        }
    return {
        "function": fn.name,
        "gpu": fn.gpu.name,
        "llvm": llvm.VERSION,
        "summary": headline(found),
        "failure": str(found.failure) if found.failure else None,
        "figures": _figures(found.figures),
        "budget": {key: getattr(fn.budget, key) for key in budget},
        "occupancy": occupancy,
        "peaks": [_peak(found.demand, pool) for pool in found.demand.pools if pool.peak],
        "spills": [_spill(each) for each in found.spills],
        "recomputed": [_value(each.value) for each in found.recomputed],
        "trials": [
            {
                "setting": each.setting,
                "change": each.change or None,
                "figures": _figures(each.figures),
                "refusal": each.refusal or None,
            }
            for each in found.trials
        ],
        "llc": llc,
    }


def _figures(figures: Figures | None) -> Json | None:
    return figures._asdict() if figures else None


def _value(value: Value) -> Json:
    return {
        "value": str(value.reg),
        "dwords": value.dwords,
        "opcode": value.opcode,
        "source": str(value.place) if value.place else None,
        "names": list(value.names),
    }


def _peak(demand: Demand, pool: Pool) -> Json:
    row = pool.pressure.index(pool.peak)
    live = [_value(each) | {"role": demand.role(each.reg, row)} for each in demand.live(pool, row)]
    sizes = {"pool": pool.name, "dwords": pool.peak, "usable": pool.usable}
    return sizes | {"row": demand.row_in_input(row), "live": live}


def _spill(spill: Spill) -> Json:
    numbers = "file", "needed", "available", "stores", "reloads", "in_loops", "loop_depth", "cost"
    own = {key: getattr(spill, key) for key in numbers}
    return _value(spill.value) | {"cause": spill.cause.name.lower(), **own, "story": story(spill)}
