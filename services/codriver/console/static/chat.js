// Trying the bot as a caller would. A chat goes on after a reload, or a visit to another page.

import { act, call, complain, inDoubt, post, randomId } from "./api.js";
import { h, notify, show, sleep } from "./dom.js";
import { busy, settle } from "./button_locks.js";
import { botBubble, callerBubble } from "./components.js";

const PATIENCE = 300_000; // Milliseconds. A turn may wait for a teacher.

const yours = (text) => callerBubble({ caller: text }, "You");

/** With no outcome, so that it counts as neither a success nor a failure. */
export function abandonChat({ kept }) {
  if (kept.chat) call(`${kept.chat.path}/end`, {}, { keepalive: true }).catch(() => {}); // Else it expires.
  delete kept.chat;
}

export function chatPage(me, signal) {
  const { kept } = me;
  const talk = h("ol.talk");
  const log = h("div.scrolls.tall", { role: "log", tabindex: 0, "aria-label": "Your conversation" }, talk);
  const words = h("input", { id: "message", required: true, maxlength: 2000, autocomplete: "off", value: kept.message, oninput: () => type(words.value) });
  const send = h("button.primary", { disabled: true }, "Send");
  const again = h("button", { onclick: () => busy(again, start()) }, "New chat");
  const verdict = h("div.row", { tabindex: -1 });
  const stale = (chat) => signal.aborted || chat !== kept.chat;

  function type(text) {
    kept.message = text;
    if (words.value !== text) words.value = text;
  }

  function add(bubble) {
    talk.append(bubble);
    log.scrollTop = log.scrollHeight;
    return bubble;
  }

  /** The focus never goes to Yes, which the next space or Enter of a sentence would press. */
  function offer({ turns }, ended, success = null) {
    words.disabled = send.disabled = ended;
    if (success !== null) show(verdict, h("span", { role: "status" }, "Thank you. The bot learns from that."));
    else if (!turns) show(verdict);
    else if (!verdict.querySelector("button")) {
      settle(show(verdict, h("span", "Did it help?"), h("button", { onclick: () => finish(true) }, "Yes"), h("button", { onclick: () => finish(false) }, "No")));
    }
    (ended ? verdict : words).focus();
  }

  async function start() {
    abandonChat(me);
    send.disabled = true;
    show(talk);
    show(verdict);
    const started = await act("chat", { request: randomId() });
    if (!started || signal.aborted) return;
    kept.chat = { path: `chat/${started.dialogue}`, turns: 0 };
    add(botBubble(started.text));
    offer(kept.chat, false);
  }

  /** Shows the chat as the server has it. Gives whether it goes on. */
  async function load(chat) {
    const { turns, ended, success } = await call(chat.path);
    if (stale(chat)) return false;
    chat.turns = turns.length - 1;
    show(talk, turns.map(({ caller, bot }) => [caller && yours(caller), botBubble(bot)]));
    log.scrollTop = log.scrollHeight;
    offer(chat, ended, success);
    return !ended;
  }

  async function resume(chat) {
    try {
      const goesOn = await load(chat);
      const unanswered = chat.sending?.turn > chat.turns && chat.sending.text;
      if (stale(chat)) return;
      delete chat.sending;
      if (unanswered) goesOn ? say(chat, unanswered) : type(unanswered);
    } catch (error) {
      if (stale(chat)) return;
      if (error.status === 404) return start();
      notify(error.message, "bad");
      sleep(2000).then(() => resume(chat));
    }
  }

  async function say(chat, text) {
    const bubbles = [add(yours(text)), add(botBubble("…"))];
    [chat.sending, send.disabled] = [{ turn: chat.turns + 1, text }, true];
    const reply = await post(`${chat.path}/turns`, chat.sending, { patience: PATIENCE }).catch((error) => error);
    if (stale(chat)) return;
    delete chat.sending;
    bubbles.slice(reply instanceof Error ? 0 : 1).forEach((bubble) => bubble.remove());
    if (!(reply instanceof Error)) {
      chat.turns += 1;
      add(botBubble(reply.text));
      return offer(chat, reply.ended);
    }
    // A message whose answer was lost, or one from another tab, has had that turn.
    if (reply.status === 409 && (await load(chat).catch(() => false))) return say(chat, text);
    if (stale(chat)) return;
    send.disabled = words.disabled;
    complain(reply);
    if (words.value) add(yours(text)).append(h("p.problem.small", inDoubt(reply) ? "Not confirmed" : "Not sent"));
    else type(text);
  }

  function onsubmit(event) {
    event.preventDefault();
    say(kept.chat, words.value);
    type("");
  }

  async function finish(success) {
    const chat = kept.chat;
    chat.rated = Boolean(await busy(verdict, act(`${chat.path}/end`, { success })));
    if (chat.rated && !stale(chat)) offer(chat, true, success);
  }

  const worthResuming = ({ turns, sending, rated } = {}) => (turns || sending) && !rated;
  const leave = () => worthResuming(kept.chat) || abandonChat(me);
  const enter = () => (worthResuming(kept.chat) ? resume(kept.chat) : start());
  signal.addEventListener("abort", leave);
  addEventListener("pagehide", leave, { signal });
  addEventListener("pageshow", ({ persisted }) => persisted && enter(), { signal });
  queueMicrotask(() => words.focus());
  enter();
  return h("div.narrow",
    h("div.row.spread.title", h("h1", "Try the bot"), again),
    h("div.card.chat", log,
      h("form", { onsubmit }, h("label", { for: "message" }, "Your message"), h("div.row", words, send)),
      verdict));
}
