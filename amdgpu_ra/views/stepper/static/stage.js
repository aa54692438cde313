// The frame round a widget, and the panes in it.
import { el } from "./dom.js";
import { graph } from "./graph.js";
import { grid } from "./grid.js";
import { listing } from "./listing.js";
import { ranges } from "./ranges.js";
import { table } from "./table.js";

const PANES = { graph, grid, listing, ranges, table };

export class Stage {
  constructor(label, above, below) {
    Object.assign(this, { slots: new Map(), active: [], panes: el("div", "ra-panes") });
    this.root = el("div", "ra-stepper", ...above, this.panes, ...below);
    this.root.tabIndex = 0;
    this.root.setAttribute("role", "group");
    this.root.setAttribute("aria-label", label);
    this.root.dataset.lmSuppressShortcuts = "true"; // Or JupyterLab acts on our keys too.

    const each = (method) => () => this.slots.forEach((slot) => slot[method]?.());
    this.watchers = [new ResizeObserver(each("resize")), new MutationObserver(each("restyle"))];
    this.watchers[0].observe(this.root);
    for (const page of [document.body, document.documentElement]) {
      this.watchers[1].observe(page, { attributeFilter: ["data-jp-theme-name", "data-theme"] });
    }
    // A theme's colours arrive some time after its name. The border's transition tells when.
    this.root.addEventListener("transitionend", each("restyle"));
  }

  close() {
    this.watchers.forEach((watcher) => watcher.disconnect());
  }

  // The element for the nth pane of a type is kept from frame to frame, with its scroll and zoom.
  slot(pane, nth) {
    const key = `${pane.type} ${nth}`;
    if (!this.slots.has(key)) {
      const slot = PANES[pane.type]();
      slot.title = el("span");
      slot.box = el("section", "ra-pane", el("header", "", slot.title, slot.extra ?? ""), slot.body);
      this.slots.set(key, slot);
    }
    const slot = this.slots.get(key);
    if (slot.title.textContent !== pane.title) {
      slot.title.textContent = pane.title;
      slot.box.setAttribute("aria-label", pane.title);
    }
    slot.box.style.gridColumn = `span ${pane.width}`;
    return slot;
  }

  show(board, view) {
    view.repaint = () => this.active.forEach((slot) => slot.paint?.());
    view.showLine = (key) => this.active.forEach((slot) => slot.scrollTo?.(key));
    const shown = board.frames[view.now][3];
    const panes = shown.map(([index]) => board.panes[index]);
    const slots = panes.map((pane, at) =>
      this.slot(pane, panes.slice(0, at).filter((other) => other.type === pane.type).length),
    );
    if (slots.length !== this.active.length || slots.some((slot, at) => slot !== this.active[at])) {
      view.isRearranged = true;
      const hadFocus = this.panes.contains(document.activeElement);
      this.panes.replaceChildren(...slots.map((slot) => slot.box));
      if (hadFocus) this.root.focus({ preventScroll: true });
    }
    this.active = slots;
    // A listing scrolls, which makes the browser lay the page out, so it goes last.
    const order = [...slots.keys()].sort((a, b) => !!slots[a].scrollTo - !!slots[b].scrollTo);
    for (const at of order) slots[at].update(panes[at], shown[at][1], view);
    view.repaint();
    this.root.dataset.frame = view.now;
  }

  // Offers a key to the panes, and gives whether one took it.
  act = (key) => this.active.some((slot) => slot.act?.(key));
}
