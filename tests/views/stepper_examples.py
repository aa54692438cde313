"""Small inputs for the stepper's tests."""

from amdgpu_ra.views.stepper import Bar, Grid, Listing, Ranges, Storyboard, Table, Track

# Four values are live at once. With three VGPRs it evicts, splits and spills.
CROWDED = """
%0:vgpr_32 = V_MOV_B32_e32 $vgpr0, implicit $exec
%1:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec
%2:vgpr_32 = V_ADD_U32_e32 2, %0, implicit $exec
%3:vgpr_32 = V_ADD_U32_e32 %1, %2, implicit $exec
%4:vgpr_32 = V_ADD_U32_e32 %3, %2, implicit $exec
%5:vgpr_32 = V_ADD_U32_e32 %4, %3, implicit $exec
%6:vgpr_32 = V_ADD_U32_e32 %5, %1, implicit $exec
%7:vgpr_32 = V_ADD_U32_e32 %6, %0, implicit $exec
S_ENDPGM 0, implicit %7
"""


def chain(size):
    lines = [f"%{n + 1}:vgpr_32 = V_ADD_U32_e32 1, %{n}, implicit $exec" for n in range(size)]
    return "\n".join(["%0:vgpr_32 = COPY $vgpr0", *lines, f"S_ENDPGM 0, implicit %{size}"])


def walk(text):
    """A storyboard made by hand, with `text` in every place that takes any."""
    board = Storyboard(text, jumps={"load": "chosen"}, follow=text)
    code = Listing(text, ["S_NOP 0", "%1 = LOAD %0", text])
    chart = Ranges(
        text, [Track("v0"), Track(text, "fixed", text)], 3, [Bar(text, 0, [(1, 3, 0, 1)])]
    )
    for line, kind in enumerate(["skip", "load", "skip"]):
        board.add(
            f"Line {line}: {text}",
            code.marked({line: "focus"}),
            Table(text, [text], [[line], [text]]),
            Grid.of(text, {text: [line, text]}).marked({(0, 0): "chosen"}),
            chart,
            kind=kind,
            about=[text],
        )
    return board
