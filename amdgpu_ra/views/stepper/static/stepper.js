// Plays a storyboard, as a Jupyter widget or in a plain page. Python decides; this only draws.
import { controls } from "./controls.js";
import { clamp, el } from "./dom.js";
import { graph } from "./graph.js";
import { grid } from "./grid.js";
import { listing } from "./listing.js";
import { ranges } from "./ranges.js";
import { table } from "./table.js";

const PANES = { graph, grid, listing, ranges, table };
const JUMP_KEYS = { e: "evict", s: "split", p: "spill" };
const HELP =
  "← → step · Home End · space plays · e s p next evict, split, spill · " +
  "click a register to follow it, [ ] along its story · + − 0 zoom, drag to pan";

async function unpack(bytes) {
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

class Player {
  constructor(place, board, now, follow, onChange) {
    Object.assign(this, { board, onChange, slots: new Map(), active: [], left: new Map() });
    this.controls = controls(board, this);
    this.stage = el("div", "ra-panes");
    const hasChart = board.panes.some((pane) => pane.type === "ranges");
    const help = el("div", "ra-help", hasChart ? HELP : HELP.split(" · ").slice(0, 3).join(" · "));
    this.root = el("div", "ra-stepper", ...this.controls.elements, this.stage, help);
    this.root.tabIndex = 0;
    this.root.setAttribute("role", "group");
    this.root.setAttribute("aria-label", `Stepper: ${board.title}`);
    this.root.dataset.lmSuppressShortcuts = "true"; // Or JupyterLab acts on these keys too.
    this.root.addEventListener("keydown", (event) => this.press(event));
    this.root.addEventListener("click", ({ target }) => {
      if (target.dataset.register) this.toggleFollow(target.dataset.register);
    });
    place.replaceChildren(this.root);
    this.findStory(follow);
    this.show(now);

    const restyle = () => this.slots.forEach((slot) => slot.restyle?.());
    this.watchers = [new ResizeObserver(restyle), new MutationObserver(restyle)];
    this.watchers[0].observe(this.root);
    for (const page of [document.body, document.documentElement]) {
      this.watchers[1].observe(page, { attributeFilter: ["data-jp-theme-name", "data-theme"] });
    }
    // A theme's colours arrive some time after its name. The border's transition tells when.
    this.root.addEventListener("transitionend", restyle);
  }

  close() {
    this.controls.stop();
    this.watchers.forEach((watcher) => watcher.disconnect());
  }

  go = (at) => this.show(clamp(at, this.first, this.stop - 1));

  // A tab opens where it was left.
  open(at) {
    this.left.set(this.first, this.now);
    this.show(this.story.includes(at) ? at : (this.left.get(at) ?? at));
  }

  // Goes round to the other end of the tab if need be.
  seek = (matches, direction) => {
    const count = this.stop - this.first;
    for (let far = 1; far <= count; far++) {
      const at = this.first + ((this.now - this.first + direction * far + count) % count);
      if (matches(this.board.frames[at])) return this.go(at);
    }
  };

  seekStory(direction) {
    const { story, now } = this;
    this.show((direction > 0 ? story.find((at) => at > now) : story.findLast((at) => at < now)) ?? now);
  }

  findStory(follow) {
    const family = new Set(follow ? [follow] : []);
    for (const [child, parent] of Object.entries(this.board.parents)) {
      if (family.has(parent)) family.add(child);
    }
    const frames = follow ? this.board.frames : [];
    const story = frames.flatMap((frame, at) => (frame[2].some((r) => family.has(r)) ? [at] : []));
    Object.assign(this, { follow, family, story });
  }

  setFollow(name) {
    this.findStory(name);
    this.show(this.now);
  }

  toggleFollow = (name) => this.setFollow(name === this.follow ? "" : name);

  press(event) {
    const { key, target, shiftKey } = event;
    const isTyping = target.classList.contains("ra-follow");
    if (event.ctrlKey || event.metaKey || event.altKey || key === "Tab") return;
    event.stopPropagation();
    if (isTyping || (target.tagName === "BUTTON" && (key === " " || key === "Enter"))) return;
    const far = shiftKey ? 10 : 1;
    const kind = JUMP_KEYS[key.toLowerCase()];
    const action = {
      ArrowRight: () => this.go(this.now + far),
      ArrowLeft: () => this.go(this.now - far),
      Home: () => this.go(this.first),
      End: () => this.go(this.stop - 1),
      " ": this.controls.togglePlay,
      "]": () => this.seekStory(1),
      "[": () => this.seekStory(-1),
      Escape: () => this.setFollow(""),
    }[key];
    if (action) action();
    else if (kind) this.seek((frame) => frame[1] === kind, shiftKey ? -1 : 1);
    else if (!this.active.some((slot) => slot.act?.(key))) return;
    event.preventDefault();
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
    if (slot.title.textContent !== pane.title) slot.title.textContent = pane.title;
    slot.box.setAttribute("aria-label", pane.title);
    slot.box.style.gridColumn = `span ${pane.width}`;
    return slot;
  }

  show(now) {
    const { board, family, toggleFollow } = this;
    this.now = now = clamp(now, 0, board.frames.length - 1);
    [, this.first, this.stop] = board.parts.findLast((part) => part[1] <= now);
    const [, , about, shown] = board.frames[now];
    const repaint = () => this.active.forEach((slot) => slot.paint?.());
    const showLine = (key) => this.active.forEach((slot) => slot.scrollTo?.(key));
    const view = { now, about, family, toggleFollow, repaint, showLine };
    const panes = shown.map(([index]) => board.panes[index]);
    const slots = panes.map((pane, at) =>
      this.slot(pane, panes.slice(0, at).filter((other) => other.type === pane.type).length),
    );
    if (slots.length !== this.active.length || slots.some((slot, at) => slot !== this.active[at])) {
      view.isRearranged = true;
      const hadFocus = this.stage.contains(document.activeElement);
      this.stage.replaceChildren(...slots.map((slot) => slot.box));
      if (hadFocus) this.root.focus({ preventScroll: true });
    }
    this.active = slots;
    this.controls.update(view);
    // A listing scrolls, which makes the browser lay the page out, so it goes last.
    const order = [...slots.keys()].sort((a, b) => !!slots[a].scrollTo - !!slots[b].scrollTo);
    for (const at of order) slots[at].update(panes[at], shown[at][1], view);
    repaint();
    this.root.dataset.frame = now;
    this.onChange?.(now, this.follow);
  }
}

export async function embed(place, base64, now, follow) {
  place.className = "";
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Player(place, await unpack(bytes), now, follow);
}

function render({ model, el: place }) {
  let player, timer, loading;
  // The kernel hears where the reader has come to rest, and not of each step on the way.
  function report(frame, follow) {
    clearTimeout(timer);
    timer = setTimeout(() => {
      model.set("frame", frame);
      model.set("follow", follow);
      model.save_changes();
    }, 150);
  }
  async function load() {
    const packed = (loading = model.get("_packed"));
    clearTimeout(timer);
    const board = await unpack(packed);
    if (packed !== loading) return;
    const hadFocus = place.contains(document.activeElement);
    loading = null;
    player?.close();
    player = new Player(place, board, model.get("frame"), model.get("follow"), report);
    if (hadFocus) player.root.focus({ preventScroll: true });
  }
  model.on("change:_packed", load);
  model.on("change:frame", () => {
    if (!loading && model.get("frame") !== player.now) player.show(model.get("frame"));
  });
  model.on("change:follow", () => {
    if (!loading && model.get("follow") !== player.follow) player.setFollow(model.get("follow"));
  });
  load();
  return () => player?.close();
}

export default { render };
