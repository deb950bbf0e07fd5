// The teacher's last lessons, each of which can be undone.

import { act, inDoubt, turnPath } from "./api.js";
import { h, notify, redrawer } from "./dom.js";
import { settle } from "./button_locks.js";
import { key } from "./components.js";

const RECENT = 5;
const NOTES = { sending: "Sending…", unconfirmed: "Not confirmed", refused: "Not sent", undone: "Undone" };
const underWay = new WeakMap(); // For each lesson, the request that will settle its state.

export function lessonList(me, changed) {
  const node = h("div");
  const lessons = (me.kept.lessons ??= []);
  const undoable = ({ state }) => ["sent", "unconfirmed"].includes(state);
  for (const lesson of lessons) {
    if (lesson.state === "sending" && !underWay.has(lesson)) lesson.state = "unconfirmed"; // A reload cut it short.
  }

  const redraw = redrawer(node, () => lessons.length > 0 && h("section.card", { "aria-labelledby": "recent" },
    h("h2", { id: "recent" }, "Your last lessons"),
    h("ul.rows", lessons.map((lesson, place) => h("li.row.spread",
      h(["refused", "undone"].includes(lesson.state) ? "s.muted" : "span", lesson.words),
      h("span.row",
        NOTES[lesson.state] && h("span.muted", NOTES[lesson.state]),
        undoable(lesson) && h("button.quiet", { "aria-keyshortcuts": !place && "U", onclick: () => undo(lesson) }, !place && key("U"), "Undo")))))),
  settle);

  /** It is listed at once, or U would undo the lesson before it while the answer is on its way. */
  function add({ dialogue, turn }, words, sending) {
    const lesson = { dialogue, turn, words, state: "sending" };
    lessons.unshift(lesson);
    lessons.splice(RECENT);
    underWay.set(lesson, sending.then(() => "sent", (error) => (inDoubt(error) ? "unconfirmed" : "refused")).then((state) => {
      lesson.state = state;
      if (state === "sent" && lessons.length === 1) notify("Sent. If that was a slip, press U.");
      changed();
    }));
  }

  async function undo(lesson) {
    await underWay.get(lesson);
    if (!undoable(lesson)) return;
    const result = await act(`${turnPath(lesson)}/undo`, { author: me.name, seen: 0 });
    if (!result) return;
    lesson.state = "undone";
    notify("Undone. The caller has had that reply, but the bot will not learn from it.", "good");
    changed(result.budget);
  }

  return { node, add, draw: () => redraw(lessons), undoLast: () => lessons[0] && undo.bind(null, lessons[0]) };
}
