// One dialogue, live or finished: why each reply was chosen, corrections, and its outcome.

import { act, call, dialoguePath, follow, TAB, turnPath } from "./api.js";
import { empty, h, moment, notify, redrawer, show } from "./dom.js";
import { busy, settle } from "./button_locks.js";
import { beliefs, botBubble, callerBubble, outcomeTag, tag, WHO } from "./components.js";

const UNSURE = 0.2;

export function dialoguePage(me, signal, dialogue, from) {
  const path = dialoguePath(dialogue);
  const [controls, talk] = [h("div.row"), h("div.card")];
  const hint = h("p.muted", "Choose “Why?” under a reply to see how it was chosen, or to correct it.");
  const detail = h("section.card.detail", { tabindex: -1, "aria-label": "The chosen turn" }, hint);
  const page = h("div.columns", talk, detail);
  let latest;
  let chosen;
  let asked = 0; // Only the last "Why?" is shown, in whatever order the answers come.

  const drawControls = redrawer(controls, ({ ended, success, agent, revision }) => {
    const outcome = (value, label) => h("button", { "data-focus": label, "aria-pressed": `${success === value}`, onclick: () => busy(controls, act(`${path}/outcome`, { success: value, seen: revision }).then(refresh)) }, label);
    if (ended) return [outcomeTag(success), outcome(true, "It helped"), outcome(false, "It did not"), h("button.primary", { "data-focus": "next", onclick: () => busy(controls, next()) }, "Done, next")];
    return [agent ? tag(`${agent} has taken over`, "takeover") : tag("Live", "good"), h("button.primary", { "data-focus": "take", onclick: () => busy(controls, takeOver()) }, "Take over")];
  }, settle);
  const drawTalk = redrawer(talk, ([{ welcome, turns, started, simulated }]) => [
    h("p.muted.small", `${simulated ? "A simulated caller, " : ""}${moment(started)}`),
    h("ol.talk", botBubble(welcome), turns.map((turn) => [
      callerBubble(turn),
      botBubble(turn.bot, h("div.row.small",
        tag(WHO[turn.chosen_by] ?? turn.chosen_by, turn.chosen_by),
        turn.lesson_by ? tag(`${turn.corrected ? "Corrected" : "Taught"} by ${turn.lesson_by}`, "good") : turn.doubt >= UNSURE && tag("Unsure", "warn"),
        h("button.quiet", { "data-focus": `why ${turn.turn}`, "aria-label": `Why? Turn ${turn.turn}`, "aria-pressed": `${turn.turn === chosen}`, onclick: () => explain(turn.turn) }, "Why?"))),
    ])),
  ]);
  function draw(data) {
    const { ended, success, agent, revision } = (latest = data);
    drawControls({ ended, success, agent, revision });
    drawTalk([data, chosen]);
  }
  const refresh = follow(path, 1, signal, draw, (error) =>
    error.status === 404 ? show(page, empty("There is no such dialogue", "It may be too old to be kept here.")) : notify(error.message, "bad"));

  async function explain(turn) {
    const [at, mine] = [turnPath({ dialogue, turn }), ++asked];
    const found = await call(at).catch((error) => notify(error.message, "bad"));
    if (!found || mine !== asked) return;
    const opened = performance.now();
    const send = async (what, body, done) => {
      if (await act(`${at}/${what}`, { ...body, seen: found.revision })) notify(done, "good");
      await Promise.all([mine === asked && explain(turn), refresh()]);
    };
    const change = (...request) => busy(detail, send(...request));
    const option = ({ action, text }) => h("li", h("button.option", {
      "aria-pressed": `${text === found.advice}`,
      onclick: () => change("correct", { action, seconds: (performance.now() - opened) / 1000 }, "The bot will learn from that."),
    }, h("span.words", text), text === found.advice ? tag("The lesson", "good") : text === found.said && tag("Was said")));
    const [usual, unusual] = [true, false].map((wanted) =>
      found.replies.filter((reply) => wanted === (reply.sensible || [found.said, found.advice].includes(reply.text))));
    chosen = turn;
    show(detail,
      h("h2", `Why this reply, at turn ${turn}?`),
      found.why.map((reason) => h("p", reason)),
      beliefs(found, "h3"),
      h("h3", "What should it have said?"),
      h("p.muted.small", "A choice costs one lesson of the budget. The caller is not told."),
      h("ol.options", usual.map(option)),
      unusual.length > 0 && h("details", h("summary", "Other replies"), h("ol.options", unusual.map(option))),
      found.lesson_by && [found.lesson_by, "owner"].includes(me.name) &&
        h("button", { onclick: () => change("undo", { author: found.lesson_by }, "The lesson is undone.") }, "Undo this lesson"));
    settle(detail);
    draw(latest);
    detail.focus({ preventScroll: getComputedStyle(detail).position === "sticky" });
  }

  async function takeOver() {
    if ((await act(`${path}/take-over`, { tab: TAB })) && !signal.aborted) location.hash = "#/teach";
  }

  async function next() {
    if (!(await act(`${path}/reviewed`))) return;
    const [first] = (await call("review").catch(() => ({ dialogues: [] }))).dialogues;
    if (!signal.aborted) location.hash = first ? `#/review/${encodeURIComponent(first.dialogue)}` : "#/review";
  }

  return [h("div.row.spread.title", h("h1", from === "review" ? "Review a dialogue" : "Watch a dialogue"), controls), page];
}
