// The live dialogues, and the finished ones that wait for review.

import { follow } from "./api.js";
import { counted, empty, h, moment, redrawer } from "./dom.js";
import { callersWords, outcomeTag, tag } from "./components.js";

function row(page, entry, tags) {
  return h("li", h("a.entry", { href: `#/${page}/${encodeURIComponent(entry.dialogue)}`, "data-focus": entry.dialogue },
    h("span.row", tags, entry.simulated && tag("Simulated"), h("span.muted.small", `${counted(entry.turns, "turn")} · ${moment(entry.started)}`)),
    entry.turns > 0 && h("span.line", h("span.muted", "Caller "), callersWords(entry)),
    h("span.line", h("span.muted", "Bot "), entry.bot)));
}

export function livePage(me, signal) {
  const list = h("div");
  follow("live", 1, signal, redrawer(list, ({ dialogues, open }) =>
    dialogues.length === 0 ? empty("Nobody is talking to the bot", "Dialogues appear here as they start. You can start one yourself on the Chat page.") : [
      h("p.muted", `${counted(open, "open dialogue")}. Open one to watch it or take it over.`),
      // By start, so that a row stays where it is while you reach for it.
      h("ul.card.entries", dialogues.toSorted((a, b) => a.started - b.started).map((entry) =>
        row("live", entry, entry.agent && tag(`${entry.agent} has taken over`, "takeover")))),
    ]));
  return [h("h1.title", "Live dialogues"), list];
}

export function reviewPage(me, signal) {
  const list = h("div");
  follow("review", 30, signal, redrawer(list, ({ dialogues, waiting }) =>
    dialogues.length === 0 ? empty("Nothing to review", "Finished dialogues appear here, with the most useful first.") : [
      h("p.muted", `${counted(waiting, "dialogue")} not yet reviewed. Failures, unknown outcomes and unsure turns come first, since the bot learns most from them.`),
      h("ul.card.entries", dialogues.map((entry) =>
        row("review", entry, [outcomeTag(entry.success), entry.unsure > 0 && tag(counted(entry.unsure, "unsure turn"), "warn")]))),
    ]));
  return [h("h1.title", "Review"), list];
}
