// What several pages show: a conversation, and what the system believes.

import { h, number, percent } from "./dom.js";

export const WHO = { student: "Student", teacher: "Teacher", fallback: "Rules", takeover: "Takeover", shadow: "Current bot" };

export const tag = (text, kind = "plain") => h(`span.tag.${kind}`, text);

export const key = (name) => h("kbd", { "aria-hidden": "true" }, name);

export const outcomeTag = (success) =>
  success === null ? tag("Outcome unknown", "warn") : success ? tag("Helped", "good") : tag("Did not help", "bad");

export const callersWords = ({ caller, heard }) => caller || heard?.[0]?.as || "nothing clear";

export function callerBubble({ caller, heard = [] }, label = "Caller") {
  const readings = heard.map(({ as, chance }) => (chance < 1 ? `${as} (${percent(chance)})` : as));
  const others = caller ? readings : readings.slice(1);
  return h("li.bubble.caller",
    h("span.speaker", label),
    h("p", caller || readings[0] || "nothing clear"),
    others.length > 0 && h("p.muted.small", `${caller ? "Heard as" : "Or"} ${others.join(", or ")}`));
}

export const botBubble = (text, ...more) => h("li.bubble.bot", h("span.speaker", "Bot"), h("p", text), more);

export function conversation(lines) {
  const list = h("ol.talk.scrolls", { tabindex: 0, "aria-label": "The conversation so far" },
    lines.map((line) => ("bot" in line ? botBubble(line.bot) : callerBubble(line))));
  queueMicrotask(() => (list.scrollTop = list.scrollHeight));
  return list;
}

export function beliefs({ wishes, asked_for, matches }, heading = "h2") {
  const columns = Object.keys(matches.first[0] ?? {});
  return [
    h(heading, "What the caller seems to want"),
    h("dl.wishes",
      wishes.map(({ slot, values }) => [
        h("dt", slot),
        h("dd", values.length === 0 && h("span.muted", "not said yet"), values.map(({ value, chance }) =>
          h("div.wish",
            h("span.value", value),
            h("span.bar", { "aria-hidden": "true" }, h(chance < 0.7 ? "span.shaky" : "span", { style: { width: percent(chance) } })),
            h("span.chance", percent(chance))))),
      ]),
      asked_for.length > 0 && [h("dt", "asks for"), h("dd.asked", asked_for.join(", "))]),
    h(heading, { class: "matches" }, `${number(matches.count)} ${matches.count === 1 ? "match" : "matches"}`),
    columns.length > 0 && table("The first matches", columns, matches.first.map((row) => columns.map((column) => row[column]))),
  ];
}

export function table(label, columns, rows) {
  return h("div.wide", { tabindex: 0, role: "region", "aria-label": label },
    h("table",
      h("thead", h("tr", columns.map((column) => h("th", { scope: "col" }, column)))),
      h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell)))))));
}
