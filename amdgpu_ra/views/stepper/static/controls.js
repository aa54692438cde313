// Everything above the panes: tabs, transport, slider, jumps, the sentence and the story.
import { button, caption, el, linked, thousands } from "./dom.js";

const PLAY_MS = 900;
const STORY_CHIPS = 7;

export function controls(board, player) {
  const { go, seek } = player;
  const tabs = board.parts.map(([name, first]) => button(name, name, () => player.open(first), "ra-tab"));
  const title = el("span", "ra-title", board.title);
  const follow = el("input", "ra-follow");
  follow.placeholder = "%7 or v3";
  follow.addEventListener("change", () => player.setFollow(follow.value.trim().replace(/^\d/, "%$&")));
  const follower = el("label", "", "follow ", follow);
  const head = el("div", "ra-bar", title, ...(tabs.length > 1 ? tabs : []), follower);

  let timer = null;
  const play = button("Play", "Play or pause (space)", togglePlay, "ra-play");
  function stop() {
    clearInterval(timer);
    [timer, play.textContent] = [null, "Play"];
  }
  function togglePlay() {
    if (timer) return stop();
    if (player.now === player.stop - 1) go(player.first);
    play.textContent = "Pause";
    const pace = player.stop - player.first > 200 ? PLAY_MS / 5 : PLAY_MS;
    timer = setInterval(() => (player.now < player.stop - 1 ? go(player.now + 1) : stop()), pace);
  }

  const slider = el("input");
  slider.type = "range";
  slider.setAttribute("aria-label", "Step");
  slider.addEventListener("input", () => go(Number(slider.value)));
  const marks = el("div", "ra-marks");
  const counter = el("span", "ra-counter");
  const jumps = new Map();
  for (const [kind, style] of Object.entries(board.jumps)) {
    const jump = (event) => seek((frame) => frame[1] === kind, event.shiftKey ? -1 : 1);
    jumps.set(kind, button("", `Next ${kind}; with shift, the previous`, jump, `ra-jump ra-is-${style}`));
  }
  const transport = el(
    "div",
    "ra-bar",
    button("⇤", "First step (Home)", () => go(player.first)),
    button("← Back", "Previous step (left arrow)", () => go(player.now - 1)),
    button("Next →", "Next step (right arrow)", () => go(player.now + 1), "ra-primary"),
    button("⇥", "Last step (End)", () => go(player.stop - 1)),
    play,
    el("div", "ra-slider", slider, marks),
    counter,
    ...jumps.values(),
  );
  const said = caption();
  const story = el("div", "ra-bar ra-story");

  // Each kind has a line of its own under the slider, so its place tells it apart too.
  function showPart() {
    const { first, stop: end } = player;
    [slider.min, slider.max] = [first, end - 1];
    tabs.forEach((tab, at) => tab.setAttribute("aria-pressed", board.parts[at][1] === first));
    marks.replaceChildren();
    let line = 0;
    for (const [kind, jump] of jumps) {
      const found = board.frames.slice(first, end).flatMap((f, at) => (f[1] === kind ? [at] : []));
      jump.hidden = !found.length;
      jump.replaceChildren(`${kind} `, el("small", "", thousands(found.length)));
      for (const at of new Set(found.map((each) => Math.round((200 * each) / (end - first - 1))))) {
        const mark = el("i", `ra-is-${board.jumps[kind]}`);
        mark.style.cssText = `left:${at / 2}%;top:${3 * line}px`;
        marks.append(mark);
      }
      if (found.length) line++;
    }
  }

  function showStory(view) {
    story.hidden = !player.follow;
    if (document.activeElement !== follow) follow.value = player.follow;
    if (story.hidden) return;
    const steps = player.story;
    const reached = steps.filter((at) => at <= view.now).length;
    const from = Math.max(0, Math.min(reached - 4, steps.length - STORY_CHIPS));
    const chips = steps.slice(from, from + STORY_CHIPS).map((at) => {
      const [words, kind, about] = board.frames[at];
      const number = at - board.parts.findLast((part) => part[1] <= at)[1] + 1;
      const chip = button(`${number} ${kind} ${about[0]}`, words, () => player.open(at), "ra-chip");
      chip.setAttribute("aria-pressed", at === view.now);
      return chip;
    });
    const hadFocus = story.contains(document.activeElement);
    story.replaceChildren(
      el("span", "", ...linked(`${player.follow} in ${steps.length} step${steps.length === 1 ? "" : "s"}`, view)),
      button("‹", "Previous step of this story ([)", () => player.seekStory(-1)),
      button("›", "Next step of this story (])", () => player.seekStory(1)),
      el("span", "ra-chips", ...chips),
      button("×", "Stop following (Escape)", () => player.setFollow("")),
    );
    if (hadFocus) story.closest(".ra-stepper").focus({ preventScroll: true });
  }

  let shownPart;
  function update(view) {
    if (shownPart !== player.first) showPart();
    shownPart = player.first;
    const [words, kind] = board.frames[view.now];
    slider.value = view.now;
    counter.textContent = `${view.now - player.first + 1} / ${player.stop - player.first}`;
    slider.setAttribute("aria-valuetext", counter.textContent);
    said.show(words, kind, board.jumps[kind], view);
    showStory(view);
  }

  return { elements: [head, transport, said.element, story], update, togglePlay, stop };
}
