// The pane of live ranges: what to paint for a frame, and the pointer's part.
import { Chart, GUTTER, bands } from "./chart.js";
import { button, clamp, el } from "./dom.js";
import { Bars } from "./lifetimes.js";
import { Viewport } from "./viewport.js";

const PALETTE = ["sgpr", "vgpr", "agpr", "copy", "spill", "conflict", "focus", "fixed"];

function pattern(pen, ink, paint) {
  const tile = new OffscreenCanvas(6, 6).getContext("2d");
  tile.strokeStyle = tile.fillStyle = ink;
  paint(tile);
  return pen.createPattern(tile.canvas, "repeat");
}

function readColours(element, pen) {
  const style = getComputedStyle(element);
  const colours = { ink: style.color, paper: style.backgroundColor, black: "#111" };
  for (const name of [...PALETTE, "faint"]) colours[name] = style.getPropertyValue(`--ra-${name}`);
  colours.isDark = Number(style.color.match(/\d+/)[0]) > 128;
  colours.chosen = colours.added = colours.vgpr;
  colours.hatch = pattern(pen, style.color, (tile) => tile.stroke(new Path2D("M0,6 L6,0")));
  colours.dots = pattern(pen, style.color, (tile) => tile.fillRect(2, 2, 1.5, 1.5));
  return colours;
}

export function ranges() {
  const canvas = el("canvas");
  const body = el("div", "ra-body ra-chart", canvas);
  const pen = canvas.getContext("2d", { alpha: false });
  const whole = button("whole", "Show the whole function (0)", () => act("0"));
  const zoomers = [button("−", "Zoom out (-)", () => act("-")), button("+", "Zoom in (+)", () => act("+"))];
  const extra = el("span", "ra-zoom", ...zoomers, whole);
  canvas.setAttribute("role", "img");
  let pane, cue, view, port, bars, chart, colours, stretch, row;
  let width = 0;
  const inHand = () => cue.shelves?.[0][1][0]?.[2] ?? [];

  function paint() {
    if (!pane || !(width ||= body.clientWidth)) return;
    const [height, ratio] = [bands(pane).total, window.devicePixelRatio];
    if (canvas.width !== Math.round(width * ratio) || canvas.height !== Math.round(height * ratio)) {
      [canvas.width, canvas.height] = [Math.round(width * ratio), Math.round(height * ratio)];
      canvas.style.height = `${height}px`;
    }
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    colours ??= readColours(body.closest(".ra-stepper"), pen);
    chart = new Chart(pen, width, colours, pane, port);
    chart.fill("paper", 1, 0, 0, width, height);
    chart.sections(view.linesInSight);
    chart.axis(view.linesBetween);
    chart.inBeam(inHand(), (box) => chart.fill("focus", colours.isDark ? 0.13 : 0.24, ...box));
    chart.tracks(view.family);
    chart.shelves(cue.shelves ?? [], cue.ticks ?? []);
    chart.clipped(chart.at.rows, chart.at.height, paintBars);
    let words = `${bars.placed} of ${bars.named} ranges are in registers`;
    if (pane.limit) {
      const peak = chart.pressure(...bars.pressure(width - GUTTER));
      words += `; peak pressure ${Math.ceil(peak)}, with ${pane.limit[1]}`;
    }
    canvas.setAttribute("aria-label", words);
    whole.setAttribute("aria-pressed", port.mode === "whole");
  }

  function paintBars() {
    const styles = new Map();
    for (const [style, names] of Object.entries(cue.marks ?? {})) {
      for (const name of names.split("\n")) if (name && !styles.has(name)) styles.set(name, style);
    }
    const isFollowing = [...view.family].some((name) => bars.find(name));
    const [plain, onTop, blockers] = [[], [], []];
    for (const [name, first, boxes, ownStyle] of bars.between(port.left, port.left + port.span)) {
      if (first > port.top + port.rows) continue;
      const rectangles = chart.rectangles(boxes, chart.y(first), chart.rowHeight);
      if (!rectangles.length) continue;
      let style = styles.get(name) ?? ownStyle;
      if (style === "conflict" && inHand().length) {
        for (const box of rectangles) blockers.push(box);
        style = ownStyle;
      }
      (style === "focus" || view.family.has(name) ? onTop : plain).push([name, rectangles, style]);
    }
    for (const [name, rectangles, style] of plain) chart.bar(rectangles, style, isFollowing && name);
    for (const [name, rectangles, style] of onTop) {
      if (view.family.has(name)) chart.rim(rectangles, 2);
      chart.bar(rectangles, style);
    }
    // A range in the way is hatched only where it meets the one in hand.
    chart.inBeam(inHand(), ([left, , wide]) => {
      for (const [x, y, width, height] of blockers) {
        const [start, end] = [Math.max(x, left), Math.min(x + width, left + wide)];
        if (start >= end) continue;
        chart.fill("paper", 1, start, y, end - start, height);
        chart.fill("conflict", 0.45, start, y, end - start, height);
        chart.fill("hatch", 0.3, start, y, end - start, height);
      }
    });
    for (const [, first, boxes, style] of cue.outlines ?? []) {
      for (const box of chart.rectangles(boxes, chart.y(first), chart.rowHeight)) {
        if (style === "chosen") chart.fill("focus", 0.6, ...box);
        chart.outline("ink", style === "chosen" ? 2.5 : 0.7, style === "chosen" ? [] : [3, 2], ...box);
      }
    }
    for (const [name, rectangles] of plain) chart.name(name, rectangles, "ink");
    for (const [name, rectangles, style] of onTop) {
      if (chart.name(name, rectangles, style === "focus" ? "black" : "ink")) continue;
      const [x, y, wide, tall] = rectangles[0];
      const left = x + wide + 60 < width ? x + wide + 3 : Math.max(x - 6.1 * name.length - 9, GUTTER);
      chart.callout(name, left, Math.max(y + tall / 2, chart.at.rows + 6), "focus");
    }
  }

  function update(newPane, newCue, newView) {
    if (pane?.length !== newPane.length || pane.tracks.length !== newPane.tracks.length) {
      port = new Viewport(newPane.length, newPane.tracks.length, bands(newPane).height);
    }
    if (pane !== newPane) bars = new Bars(newPane);
    [pane, cue, view] = [newPane, newCue, newView];
    bars.goTo(view.now);
    const subject = cue.marks?.focus?.split("\n")[0];
    const inFocus = subject ? bars.find(subject) : null;
    const boxes = (cue.shelves?.[0][1][0] ?? inFocus)?.[2] ?? [];
    const edge = (pick, side) => boxes.reduce((best, box) => pick(best, box[side]), boxes[0][side]);
    stretch = boxes.length ? [edge(Math.min, 0), edge(Math.max, 1)] : null;
    row = inFocus?.[1] ?? cue.outlines?.find((bar) => bar[3] === "chosen")?.[1];
    port.follow(stretch, row);
  }

  function act(key) {
    if (key === "0") port.mode = port.mode === "whole" ? "auto" : "whole";
    else if (key === "-" || key === "+" || key === "=") port.zoom(key === "-" ? 0.5 : 2, 0.5);
    else return false;
    port.follow(stretch, row);
    paint();
    return true;
  }

  function under({ offsetX: x, offsetY: y }) {
    const line = port.left + (x - GUTTER) / chart.scale;
    const at = port.top + (y - chart.at.rows) / chart.rowHeight;
    const near = 2 / chart.scale;
    const holds = (box) => box[0] - near <= line && line <= box[1] + near;
    if (y >= chart.at.pressure) return { overview: (pane.length * (x - GUTTER)) / (width - GUTTER) };
    if (y < chart.at.rows) {
      const shelf = cue.shelves?.[Math.floor((y - chart.at.shelves) / 20)];
      return { line, bar: shelf?.[1].find((bar) => bar[2].some(holds)) };
    }
    const track = pane.tracks[Math.floor(at)];
    if (x < GUTTER) return { track };
    const inRow = (first, box) => first + box[2] <= at && at < first + box[2] + box[3];
    const bar = bars.between(line - near, line + near).find((b) => b[2].some((box) => holds(box) && inRow(b[1], box)));
    return { line, bar, track };
  }

  let dragged = 0;
  canvas.addEventListener("pointerdown", (event) => {
    dragged = 0;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    const { bar, track, overview } = under(event);
    if (event.buttons === 1) {
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      if (overview !== undefined) port.pan(overview - port.span / 2 - port.left, 0);
      else port.pan(-event.movementX / chart.scale, -event.movementY / chart.rowHeight);
      return paint();
    }
    const words = bar ? [bar[0], bar[6]] : [track?.[0], track?.[2]];
    canvas.title = words.filter(Boolean).join(": ");
    canvas.style.cursor = bar?.[0] || event.offsetX < GUTTER ? "pointer" : "grab";
  });
  canvas.addEventListener("click", (event) => {
    if (dragged > 4) return;
    const { bar, track, line, overview } = under(event);
    if (overview !== undefined) port.pan(overview - port.span / 2 - port.left, 0);
    const name = event.offsetX < GUTTER && !track?.[1] ? track?.[0] : bar?.[0];
    if (name) view.toggleFollow(name);
    else if (track) view.pickTrack?.(track[0].split(/[–…]/)[0]);
    if ((line ?? overview) !== undefined) view.showLine(Math.floor(line ?? overview));
    paint();
  });
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // A plain wheel scrolls the notebook.
    event.preventDefault();
    const around = clamp((event.offsetX - GUTTER) / (width - GUTTER), 0, 1);
    port.zoom(event.deltaY < 0 ? 1.3 : 1 / 1.3, around);
    paint();
  });

  function restyle() {
    [colours, width] = [null, 0];
    if (body.isConnected) paint();
  }

  function resize() {
    if (width !== body.clientWidth) restyle();
  }

  return { body, extra, update, paint, act, restyle, resize };
}
