// Is it getting better, and what has it cost?

import { act, complain, follow, inDoubt, post } from "./api.js";
import { shareChart, whoChart, withInterval } from "./charts.js";
import { counted, h, moment, notify, number, percent, redrawer } from "./dom.js";
import { busy, settle } from "./button_locks.js";
import { table, tag } from "./components.js";

const TRENDS = {
  better: "It is getting better.",
  level: "There is no clear change in success.",
  worse: "It is getting worse.",
  unknown: "It is too early to tell whether it is getting better.",
};

const tile = (label, value, note) => h("div.card.tile", h("dt", label), h("dd.figure", value), h("dd.muted.small", note));
const chart = (title, note, picture) => h("section.card", h("h2", title), picture, h("p.muted.small", note));

function summary({ status, first, last, trend, agreement, points, on_duty }) {
  const turns = points.at(-1)?.turns ?? {};
  const lately = Object.values(turns).reduce((a, b) => a + b, 0);
  const minutes = status.teacher_seconds / 60;
  return [
    h(`p.card.verdict.${trend}`, h("strong", TRENDS[trend]), " ", trend === "unknown"
      ? "That takes at least 40 dialogues whose outcome is known."
      : `It helped ${percent(first.share)} of the first ${first.of} callers, and ${percent(last.share)} of the last ${last.of}.`),
    status.one_sided && h("p.card.verdict.worse", h("strong", "The reported outcomes are one-sided."),
      " Nearly all of the last ones are alike, so the student does not learn from them. Have your front end report both its failures and its successes."),
    h("dl.tiles",
      tile("Callers helped", last ? percent(last.share) : "–", last ? `${percent(last.low)} to ${percent(last.high)}, in the last ${counted(last.of, "outcome")}` : "No outcome is known yet"),
      tile("Student's share", lately ? percent((turns.student ?? 0) / lately) : "–", `Of recent turns. ${status.trusted ? "It has earned trust" : "It is not trusted yet"}`),
      tile("Agreement", agreement ? percent(agreement.share) : "–", agreement ? `With teachers, in the last ${counted(agreement.of, "lesson")}` : "No lesson yet"),
      tile("Lessons spent", number(status.budget_spent), `${number(status.budget_left)} left`),
      tile("Teacher minutes", minutes.toFixed(minutes < 10 ? 1 : 0), [h("div", `${on_duty.length} on duty now`), `${counted(status.takeover_turns, "turn")} taken over`])),
    h("div.charts",
      chart("Callers helped", "The band is a 95% interval. Unknown outcomes are left out.", shareChart(points, "success", "Callers helped")),
      chart("Who answered", "Shares of all turns.", whoChart(points)),
      chart("Agreement with teachers", "The student asks about its hardest turns, so this is lower than its overall agreement.", shareChart(points, "agreement", "Agreement"))),
  ];
}

export function dashboardPage(me, signal) {
  const [figures, history] = [h("div"), h("section.card.history")];
  const owner = me.role === "owner";
  const pin = async (version, done) => {
    if (await busy(history, act("pin", { version, seen: lastPinned ?? 0 }))) notify(done, "good");
    refresh();
  };
  const drawFigures = redrawer(figures, summary);
  const drawHistory = redrawer(history, ([versions, serving]) => [
    h("h2", "Policy versions"),
    versions.length === 0 ? h("p.muted", "The first version comes with the first lessons.") : [
      h("p.muted.small", "A roll-back pins a version: it answers callers until you unpin it, while learning goes on behind it. Older versions thin out, and their outcomes count for the one before."),
      table("Policy versions", ["Version", "Standing", "Callers helped", "Lessons", "Published", ...(owner ? ["Change"] : [])], versions.map((kept) => [
        number(kept.version),
        h("span.row", kept.version === serving && tag(kept.pinned ? "Pinned" : "Answering", "good"), !kept.trusted && tag("Not trusted"), kept.restores > 0 && tag(`Restores ${kept.restores}`, "warn")),
        kept.success ? `${withInterval(kept.success)} of ${number(kept.success.of)}` : h("span.muted", "not measured"),
        number(kept.lessons),
        moment(kept.time),
        ...(owner ? [kept.pinned
          ? h("button.quiet", { "data-focus": kept.version, onclick: () => pin(0, "The newest version answers again.") }, "Unpin")
          : h("button.quiet", { "data-focus": kept.version, "aria-label": `${kept === versions[0] ? "Pin" : "Roll back to"} version ${kept.version}`, onclick: () => pin(kept.version, `Version ${kept.version} is pinned.`) }, kept === versions[0] ? "Pin" : "Roll back")] : []),
      ])),
    ],
  ], settle);
  let pointing = false;
  let lastPinned;
  let toppedUp;
  let unconfirmed; // What was seen before a top-up whose fate is unknown, so that trying again adds it once.
  const button = h("button", { disabled: true }, "Top up");
  const refresh = follow("dashboard", 3, signal, (data) => {
    drawFigures(data);
    [toppedUp, button.disabled] = [data.topped_up, false];
    // New versions push the rows down, which must not happen under a pointer.
    const pinned = data.versions.find((kept) => kept.pinned)?.version;
    if (!pointing || pinned !== lastPinned) drawHistory([data.versions, data.status.policy_version]);
    lastPinned = pinned;
  });
  history.addEventListener("pointerenter", () => (pointing = history.querySelector("table") !== null));
  history.addEventListener("pointerleave", () => (pointing = false));

  const turns = h("input.short", { id: "turns", type: "number", min: 1, max: 1000000, value: 100, required: true });
  const onsubmit = async (event) => {
    event.preventDefault();
    const seen = unconfirmed ?? toppedUp;
    try {
      const result = await busy(button, post("budget", { turns: turns.valueAsNumber, seen }));
      [toppedUp, unconfirmed] = [result.topped_up, undefined];
      notify(`${counted(result.budget, "lesson")} left.`, "good");
    } catch (error) {
      unconfirmed = inDoubt(error) ? seen : undefined;
      complain(error);
    }
    refresh();
  };
  const topUp = h("form.row", { onsubmit }, h("label", { for: "turns" }, "Add lessons"), turns, button);
  return [h("div.row.spread.title", h("h1", "Dashboard"), owner && topUp), figures, history];
}
