// No button can be pressed before it has been seen, nor again while it is at work.

import { sleep } from "./dom.js";

const SETTLING = 500; // Milliseconds. A press sooner than this after a change was meant for what was there before.
const locks = new WeakMap();

const buttonsOf = (node) => (node.matches("button") ? [node] : [...node.querySelectorAll("button")]);
export const locked = (node) => buttonsOf(node).some((button) => locks.get(button));

/** Unlike `disabled`, `aria-disabled` leaves the focus where it is. */
async function lock(node, until) {
  const buttons = buttonsOf(node);
  const count = (step) => buttons.forEach((button) => {
    locks.set(button, (locks.get(button) ?? 0) + step);
    button.ariaDisabled = locks.get(button) ? "true" : null;
  });
  count(1);
  await until;
  count(-1);
  buttons[0]?.dispatchEvent(new Event("settled", { bubbles: true }));
}

/** For buttons that have just appeared or moved. The time runs from the frame that draws them. */
export const settle = (node, ms = SETTLING) => lock(node, new Promise(requestAnimationFrame).then(() => sleep(ms)));

/** Locks the buttons until a moment after `work`, whose result it gives. */
export function busy(node, work) {
  lock(node, Promise.allSettled([work]).then(() => sleep(SETTLING)));
  return work;
}

// Enter in a form's box also comes here, as a click on the form's button.
addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button || !(locked(button) || event.detail > 1)) return;
  event.preventDefault();
  event.stopPropagation();
  button.dispatchEvent(new Event("ignored", { bubbles: true }));
}, { capture: true });
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
document.addEventListener("visibilitychange", () => document.hidden || settle(document.querySelector("main")));
