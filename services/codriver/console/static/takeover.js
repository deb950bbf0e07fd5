// The box for an agent's own words. It belongs to one dialogue, and outlasts the takeover, so that
// neither a sentence nor the keys that finish it can go anywhere else.

import { act, dialoguePath, TAB } from "./api.js";
import { h, notify, redrawer } from "./dom.js";
import { busy, settle } from "./button_locks.js";

function statusOf({ over, waiting, asked_to_wait, draft, sending }) {
  if (sending) return `Sending: “${sending}”`;
  if (over && draft) return "What is in the box has not been sent.";
  if (over) return "What you type still comes here, until you close this or press Esc.";
  if (waiting) return `Will be said at the caller's next turn: “${waiting}”`;
  if (asked_to_wait) return "The caller was asked to wait. What you send now is said at their next turn.";
  return "Whatever you type goes into this box. For a shortcut, press Esc first.";
}

/** `send(text)` gives whether the words were taken. `drafts` lasts across a reload. */
export function takeoverPanel(dialogue, drafts, { send, changed, close }) {
  const box = h("input", { required: true, maxlength: 2000, autocomplete: "off", oninput: remember });
  const [heading, status, button] = [h("div"), h("p.small", { role: "status" }), h("button.primary", "Send")];
  const node = h("form.card.held", { onsubmit }, heading,
    h("div.row.draft", h("label", "Reply in your own words", box), button), status);
  const panel = { node, box, dialogue, update, isEmpty, news: {} };
  const underWay = [];
  let handedBack = false;
  box.value = drafts[dialogue] ?? "";

  const change = (what, body) => async ({ currentTarget }) => {
    handedBack = what === "hand-back";
    await busy(currentTarget, act(`${dialoguePath(dialogue)}/${what}`, body));
    changed();
  };
  const control = (label, onclick) => h("button", { type: "button", onclick }, label);
  const drawHeading = redrawer(heading, ({ over, ended, caller }) => h("div.row.spread", over ? [
    h("p", { role: "alert" }, h("strong", over), caller && ` The caller last said: “${caller}”`),
    h("div.row", !ended && control("Take over again", change("take-over", { tab: TAB })), control("Close", close)),
  ] : [
    h("p", h("strong", "You have taken over a dialogue. "), "The bot stays quiet until you hand it back or leave this page."),
    control("Hand back", change("hand-back")),
  ]), settle);
  const drawStatus = redrawer(status, statusOf);

  function remember() {
    const { over, waiting, asked_to_wait } = panel.news;
    const sending = underWay.join(" ");
    if (sending || box.value || (waiting && !over)) drafts[dialogue] = `${sending} ${box.value}`.trim();
    else delete drafts[dialogue];
    drawStatus({ over, waiting, asked_to_wait, sending, draft: box.value !== "" });
  }

  function isEmpty() {
    return !box.value && !underWay.length;
  }

  function putBack(text) {
    box.value = `${text.replaceAll("\n", " ")} ${box.value}`.trim();
  }

  function update(news) {
    const { over, ended, waiting, conversation } = news;
    if (over && waiting && !panel.news.over && !box.value.includes(waiting.replaceAll("\n", " "))) putBack(waiting);
    panel.news = news;
    if (over && handedBack && isEmpty()) return notify("Handed back."), close();
    node.classList.toggle("over", Boolean(over));
    button.disabled = Boolean(over);
    drawHeading(over ? { over, ended, caller: conversation.findLast((line) => line.caller)?.caller } : {});
    remember();
  }

  async function onsubmit(event) {
    event.preventDefault();
    const text = box.value;
    box.value = ""; // Now, so that the next sentence can be begun, and a second Enter finds nothing.
    underWay.push(text);
    remember();
    if (!(await send(text))) putBack(text);
    underWay.splice(underWay.indexOf(text), 1);
    remember();
  }

  return panel;
}
