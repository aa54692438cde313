// Plays a storyboard, as a Jupyter widget or in a plain page. Python decides; this only draws.
import { controls } from "./controls.js";
import { clamp, el } from "./dom.js";
import { Stage } from "./stage.js";

const REST_MS = 400;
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
    Object.assign(this, { board, onChange, left: new Map() });
    this.controls = controls(board, this);
    this.help = el("div", "ra-help");
    this.stage = new Stage(`Stepper: ${board.title}`, this.controls.elements, [this.help]);
    this.root = this.stage.root;
    this.root.addEventListener("keydown", (event) => this.press(event));
    this.root.addEventListener("click", ({ target }) => {
      if (target.dataset.register) this.toggleFollow(target.dataset.register);
    });
    place.replaceChildren(this.root);
    this.findStory(follow);
    this.now = now;
    this.use(board);
  }

  // Takes the panes of a board with the same frames. The first may have those of only one.
  use({ panes, frames }) {
    Object.assign(this.board, { panes, frames });
    const isWhole = frames.every((frame) => frame[3]);
    const hasChart = panes.some((pane) => pane.type === "ranges");
    const help = hasChart ? HELP : HELP.split(" · ").slice(0, 3).join(" · ");
    this.help.textContent = isWhole ? help : "Loading the other steps…";
    this.show(this.now);
    this.root.setAttribute("aria-busy", !isWhole);
  }

  close() {
    this.controls.stop();
    this.stage.close();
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
    else if (!this.stage.act(key)) return;
    event.preventDefault();
  }

  show(now) {
    const { board, family, toggleFollow } = this;
    this.now = now = clamp(now, 0, board.frames.length - 1);
    [, this.first, this.stop] = board.parts.findLast((part) => part[1] <= now);
    const view = { now, about: board.frames[now][2], family, toggleFollow };
    this.controls.update(view);
    if (board.frames[now][3]) this.stage.show(board, view);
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
  // The kernel hears where the reader has come to rest, and not of each step on the way:
  // each message marks it busy, and JupyterLab's redrawing of that would slow the next step.
  function report(frame, follow) {
    clearTimeout(timer);
    timer = setTimeout(() => {
      model.set("frame", frame);
      model.set("follow", follow);
      model.save_changes();
    }, follow === model.get("follow") ? REST_MS : 0);
  }
  function start(board) {
    const hadFocus = place.contains(document.activeElement);
    player?.close();
    player = new Player(place, board, model.get("frame"), model.get("follow"), report);
    if (hadFocus) player.root.focus({ preventScroll: true });
  }
  // A large storyboard comes in two parts: its opening frame, and then all of it.
  async function load() {
    const [opening, packed] = [model.get("_opening"), model.get("_packed")];
    const isSecond = player && opening.byteLength > 0;
    const bytes = isSecond || !opening.byteLength ? packed : opening;
    if (!isSecond) clearTimeout(timer);
    loading = isSecond ? null : bytes;
    const board = await unpack(bytes);
    if (isSecond) return model.get("_packed") === packed && player.use(board);
    if (bytes !== loading) return;
    loading = null;
    start(board);
    if (bytes !== opening) return;
    if (model.get("_packed").byteLength) requestAnimationFrame(() => setTimeout(load));
    else model.send({});
  }
  model.on("change:_packed", () => (player || !model.get("_opening").byteLength) && load());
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
