"""One colour for each thing, in every plot and widget.

These are Okabe and Ito's colours, which stay apart for most colour-blind readers. Colour is never
the only cue: whatever it marks also has a label, a pattern or a line style.
"""

COLOURS = {
    "sgpr": "#0072B2",
    "vgpr": "#009E73",
    "agpr": "#CC79A7",
    "copy": "#56B4E9",
    "spill": "#E69F00",
    "conflict": "#D55E00",
    "focus": "#F0E442",
    "fixed": "#8A8A8A",
}
"""`copy` is for splits too, and `conflict` for evictions, faults and pressure over the budget."""
