"""The occupancy explorer: move a slider, and see which resource limits the waves."""

from typing import Any

import ipywidgets as widgets
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from amdgpu_ra.errors import Error
from amdgpu_ra.target.budget import AGPR_ALLOC, LDS_SIZE, WORKGROUP, Budget, budget_of
from amdgpu_ra.target.gpus import GPUS, Gpu, gpu
from amdgpu_ra.target.occupancy import Occupancy, divide_up, occupancy
from amdgpu_ra.views.canvas import FAINT, INK, WIDTH, Picture, styled
from amdgpu_ra.views.markup import escape
from amdgpu_ra.views.palette import COLOURS
from amdgpu_ra.views.slider_names import SliderNames


class OccupancyExplorer(widgets.VBox):  # type: ignore[misc]
    """The arguments are where the controls start. `sgprs` includes VCC and the other extras."""

    def __init__(
        self,
        mcpu: str = "gfx906",
        *,
        wave_size: int | None = None,
        vgprs: int = 48,
        agprs: int = 0,
        sgprs: int = 32,
        workgroup: int = 256,
        lds_kib: int = 0,
    ) -> None:
        look = {"style": {"description_width": "110px"}, "layout": {"width": "400px"}}

        def slider(label: str, low: int, high: int) -> widgets.IntSlider:
            return widgets.IntSlider(min=low, max=high, description=label, **look)

        self.controls = {
            "mcpu": widgets.Dropdown(options=GPUS.keys(), description="GPU", **look),
            "wave_size": widgets.Dropdown(options=(32, 64), description="Wave size", **look),
            "vgprs": slider("VGPRs", 1, 256),
            "workgroup": slider("Work-group size", 1, 1024),
            "agprs": slider("AGPRs", 0, 256),
            "lds_kib": slider("LDS (KiB)", 0, 64),
            "sgprs": slider("SGPRs", 1, 108),
        }
        self.controls["mcpu"].value = gpu(mcpu).name
        self._fit_gpu()
        self._start(wave_size=wave_size, vgprs=vgprs, agprs=agprs, sgprs=sgprs)
        self._start(workgroup=workgroup, lds_kib=lds_kib)
        self._verdict = widgets.HTML()
        self._image = widgets.Image(format="png", layout={"max_width": "100%"})
        panel = widgets.Box(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        children = [panel, self._verdict, self._image, SliderNames()]
        super().__init__(children, layout={"max_width": "830px"})
        self._is_adjusting = False
        for control in self.controls.values():
            control.observe(self._changed, "value")
        self._redraw()

    def _start(self, **values: int | None) -> None:
        for key, value in values.items():
            control = self.controls[key]
            allowed = getattr(control, "options", None) or range(control.min, control.max + 1)
            if value is not None and value not in allowed:
                span = f"{allowed[0]} to {allowed[-1]}" if len(allowed) > 1 else allowed[0]
                raise Error(f"{key}={value} is not possible on {self.gpu}, which takes {span}.")
            control.value = control.value if value is None else value

    def _fit_gpu(self) -> None:
        """Offer only what the chosen GPU has."""
        chosen, controls = gpu(self.controls["mcpu"].value), self.controls
        controls["wave_size"].options = (32, 64) if chosen.wave_size == 32 else (64,)
        controls["wave_size"].value = chosen.wave_size
        controls["agprs"].max = 256 if chosen.has_agprs else 0
        controls["agprs"].disabled = not chosen.has_agprs
        controls["lds_kib"].max = 64 if chosen.generation >= 10 else chosen.lds_bytes // 1024

    def _changed(self, change: dict[str, Any]) -> None:
        if self._is_adjusting:
            return
        self._is_adjusting = True
        try:
            if change["owner"] is self.controls["mcpu"]:
                self._fit_gpu()
        finally:
            self._is_adjusting = False
        self._redraw()

    @property
    def gpu(self) -> Gpu:
        return gpu(self.controls["mcpu"].value, f"+wavefrontsize{self.controls['wave_size'].value}")

    def occupancy(self, vgprs: int | None = None) -> Occupancy:
        now = {key: control.value for key, control in self.controls.items()}
        sizes, lds = (now["workgroup"], now["workgroup"]), now["lds_kib"] * 1024
        return occupancy(self.gpu, vgprs or now["vgprs"], now["sgprs"], now["agprs"], sizes, lds)

    @property
    def budget(self) -> Budget:
        size, lds = self.controls["workgroup"].value, self.controls["lds_kib"].value * 1024
        attributes = {WORKGROUP: f"{size},{size}", LDS_SIZE: str(lds)}
        if not self.controls["agprs"].value:  # LLVM notices that, and sets none aside.
            attributes[AGPR_ALLOC] = "0"
        return budget_of(self.gpu, attributes)

    def sentences(self) -> list[str]:
        target, budget, now = self.gpu, self.budget, self.occupancy()
        vgprs, size = self.controls["vgprs"].value, self.controls["workgroup"].value
        found = [f"{target}, wave{target.wave_size}: {now}."]
        fewer = range(vgprs - 1, 0, -1)
        if better := next((n for n in fewer if self.occupancy(n).waves > now.waves), None):
            found.append(f"With {better} VGPRs or fewer, {self.occupancy(better).waves} would fit.")
        elif now.limiter != "hardware":
            found.append("Fewer VGPRs alone would not help.")
        agprs = f" and {budget.agprs} AGPRs" if budget.agprs else ""
        found.append(f"The budget is {budget.vgprs} VGPRs{agprs}, set by {budget.vgpr_source}.")
        needed = divide_up(divide_up(size, target.wave_size), target.simds)
        if min(now.limits["VGPRs"], now.limits["SGPRs"]) < needed:
            found.append(
                f"One work-group needs {needed} waves on a SIMD, so this kernel could not be "
                "launched. LLVM would spill to stay within the budget."
            )
        return found

    @styled
    def picture(self) -> Picture:
        figure = Figure(figsize=(WIDTH, 2.7), layout="constrained")
        stairs, bars = figure.subplots(1, 2, width_ratios=(3, 2))
        now, vgprs, top = self.occupancy(), self.controls["vgprs"].value, self.gpu.max_waves
        each = [self.occupancy(count) for count in range(1, 257)]
        edges = [count + 0.5 for count in range(257)]
        alone = [one.limits["VGPRs"] for one in each]
        stairs.stairs(alone, edges, baseline=None, color=FAINT, linestyle=":", label="VGPRs alone")
        stairs.stairs([one.waves for one in each], edges, baseline=None, label="all limits").set(
            edgecolor=COLOURS["vgpr"], linewidth=2
        )
        stairs.axvline(self.budget.vgprs, color=COLOURS["conflict"], linestyle="--", label="budget")
        stairs.plot([vgprs], [now.waves], "o", color=INK, label="this kernel")
        stairs.set(xlabel="VGPRs per wave", ylabel="waves per SIMD", ylim=(0, top * 1.08))
        stairs.set(xlim=(0, 260), xticks=range(0, 257, 32))
        stairs.yaxis.set_major_locator(MaxNLocator(integer=True))
        stairs.legend(loc="best", fontsize=8)

        limits = {name: waves for name, waves in now.limits.items() if name != "waves_per_eu"}
        colours = [COLOURS["conflict" if name == now.limiter else "fixed"] for name in limits]
        drawn = bars.barh(list(limits), list(limits.values()), color=colours, height=0.6)
        labels = [
            f"{waves} ← limit" if name == now.limiter else str(waves)
            for name, waves in limits.items()
        ]
        bars.bar_label(drawn, labels, padding=3)
        bars.set(xlim=(0, top * 1.5), xticks=[], xlabel="waves that each would allow")
        bars.invert_yaxis()
        return Picture(figure, " ".join(self.sentences()))

    def _redraw(self) -> None:
        first, *rest = map(escape, self.sentences())
        style = "line-height:1.5;min-height:3em;margin-top:6px"
        self._verdict.value = f'<div style="{style}"><b>{first}</b> {" ".join(rest)}</div>'
        self._image.value = self.picture().png()

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = self.picture()._repr_mimebundle_()
        return super()._repr_mimebundle_(**options) | data, metadata
