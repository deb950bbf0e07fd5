// One turn that waits for this teacher.

import { h } from "./dom.js";
import { locked } from "./button_locks.js";
import { beliefs, conversation, key, tag } from "./components.js";

const DIGITS = 9;

/** Each button that a key presses names it in `aria-keyshortcuts`. `data-turn` comes once they can be pressed. */
export function questionCard(question, critique, answer) {
  const [own] = question.replies;
  const judging = critique && !question.taken_over;
  const usual = question.replies.filter((reply) => reply === own || reply.sensible);
  const unusual = question.replies.filter((reply) => !usual.includes(reply));
  const option = (reply, place) =>
    h("li", h("button.option", {
      "data-action": reply.action,
      "aria-keyshortcuts": place < DIGITS && (place ? `${place + 1}` : "1 Enter"),
      onclick: () => answer({ action: reply.action }, reply.text),
    }, place < DIGITS && key(place + 1), h("span.words", reply.text), !place && tag("Student's choice", "student")));
  const verdict = (name, letter, action) =>
    h(`button.option.${name.toLowerCase()}`, {
      "aria-keyshortcuts": action ? `${letter} Enter` : letter,
      onclick: () => answer({ action }, `${name}: ${own.text}`),
    }, key(letter), h("span.words", name));
  const onsettled = ({ currentTarget: card }) => locked(card) || (card.dataset.turn = question.turn);

  return h("section.question", { tabindex: -1, "aria-labelledby": "ask", "data-dialogue": question.dialogue, onsettled },
    h("div.card", conversation(question.conversation)),
    h("div.card.asking",
      h("div.countdown", { "aria-hidden": "true" }, h("span")),
      h("div.row.spread",
        h("h2", { id: "ask" }, judging ? "Is this a good reply?" : "What should the bot say?"),
        h("span.seconds", { role: "timer", "aria-label": "Seconds left" })),
      judging
        ? [h("blockquote", own.text), h("div.verdicts", verdict("Good", "G", own.action), verdict("Bad", "B", ""))]
        : [
          h("ol.options", usual.map(option)),
          unusual.length > 0 && h("details", h("summary", "Other replies"),
            h("ol.options", unusual.map((reply, place) => option(reply, DIGITS + place)))),
        ]),
    h("div.card", beliefs(question)));
}

export function showTimeLeft(card, left, total) {
  card.querySelector(".seconds").textContent = `${Math.ceil(left)} s`;
  card.querySelector(".countdown span").style.width = `${(100 * left) / total}%`;
  card.classList.toggle("urgent", left < 4);
}
