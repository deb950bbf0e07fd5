// The Teach page. A teacher is on duty while this page is open and they are not paused.

import { act, call, complain, post, TAB, turnPath } from "./api.js";
import { blocked, chime, flag, mute, muted } from "./alerts.js";
import { counted, empty, h, notify, redrawer, show, sleep } from "./dom.js";
import { locked, settle } from "./button_locks.js";
import { listenForKeys } from "./keys.js";
import { lessonList } from "./lessons.js";
import { conversation, key } from "./components.js";
import { questionCard, showTimeLeft } from "./question.js";
import { takeoverPanel } from "./takeover.js";

const MISSES = 3; // In a row. Then the teacher has probably walked away, and callers should not wait.
const SURPRISE = 1000; // Milliseconds that it takes to notice that a card has been swapped for another.
const HAMMERING = 300; // Keys this close together keep a new card locked.
const PATIENCE = 5000; // For news. After much longer the server takes the teacher to have left.
const MOST_PANELS = 20; // The server's limit of takeovers on a page.

const nameOf = ({ dialogue, turn, card }) => `${turn} ${card} ${dialogue}`;

export function teachPage(me, signal) {
  const [bar, holding, stage, idle] = [h("div.row"), h("div"), h("div", { onignored: tooSoon }), h("div")];
  const alert = h("p.unseen", { role: "alert" });
  const state = { paused: false, connected: null, budget: null };
  const lessons = lessonList(me, (budget) => ((state.budget = budget ?? state.budget), draw()));
  const drafts = (me.kept.drafts ??= {});
  const panels = new Map(); // By dialogue: the takeover, and any that are over and not yet closed.
  const answered = new Set();
  let held = ""; // The dialogue that this teacher has taken over.
  let [questions, current] = [[], undefined];
  let [misses, lostAt] = [0, -Infinity];
  let [listening, shownPaused] = [0, false];
  let pausing = Promise.resolve();

  const drawBar = redrawer(bar, ([{ paused, connected, budget }, silent]) => [
    !connected ? h("span.state.lost", connected === null ? "Connecting…" : "Reconnecting…")
      : paused ? h("span.state.off", "Paused") : h("span.state.on", "On duty"),
    budget !== null && h("span.muted.budget", `${counted(budget, "lesson")} left`),
    h("button", { "data-focus": "pause", "aria-keyshortcuts": "P", onclick: () => pause(!paused) }, key("P"), paused ? "Resume" : "Pause"),
    h("button", { "data-focus": "sound", "aria-pressed": `${!silent}`, onclick: () => (mute(!silent), chime(), draw()) }, silent ? "Sound off" : "Sound on"),
  ]);
  const drawIdle = redrawer(idle, ([{ paused, budget }, soundless, lines]) =>
    paused ? empty("You are paused", "Callers are answered without you. Press P to resume.")
      : lines ? h("div.card", conversation(lines), h("p.muted", "Waiting for the caller's next turn."))
        : !me.asks_people ? empty("This system does not ask people", "Its owner can start it with ", h("code", "--teacher human"), ". You can still take over live dialogues and review finished ones.")
          : budget === 0 ? empty("The budget is spent", "No more questions will come until the owner tops it up on the dashboard.")
            : empty("No caller is waiting", "When the bot is unsure, the turn appears here with a chime. Press Enter to accept its reply, or a digit to pick another. You can leave this tab in the background.", soundless && h("strong", " Click anywhere to allow the sound.")));

  function draw() {
    if (signal.aborted) return;
    const waiting = state.paused ? [] : questions.filter((question) => !answered.has(nameOf(question)));
    const same = current && waiting.find((question) => nameOf(question) === nameOf(current));
    if (same) current.ends = same.ends;
    else if (current || waiting[0] || !idle.isConnected) {
      if (current && !answered.has(nameOf(current))) lost(current);
      present(waiting[0]);
    }
    drawBar([state, muted()]);
    if (shownPaused !== (shownPaused = state.paused)) settle(bar);
    drawIdle([state, blocked(), panels.get(held)?.news.conversation]);
    lessons.draw();
  }

  function present(question) {
    const hadFocus = stage.contains(document.activeElement);
    flag((current = question));
    show(stage, question ? questionCard(question, me.critique, (body, words) => answer(question, body, words)) : idle);
    alert.textContent = question ? `A caller is waiting, at turn ${question.turn}.` : "";
    settle(lessons.node);
    if (!question) return hadFocus && focusStage();
    settle(stage, performance.now() - lostAt < SURPRISE ? SURPRISE : undefined);
    if (!document.activeElement.matches("input")) focusStage();
    tick();
    chime();
  }

  /** Not on a reply, which the space bar would send. */
  function focusStage() {
    (stage.querySelector(".question") ?? document.querySelector("main")).focus({ preventScroll: true });
  }

  function tick() {
    if (current) showTimeLeft(stage.firstChild, Math.max(0, current.ends - performance.now()) / 1000, current.seconds);
  }

  /** A card has gone without an answer from this tab. Only the server knows why. */
  async function lost(question) {
    lostAt = performance.now();
    if (question.taken_over || state.paused || held) return;
    const late = question.ends - performance.now() < 500;
    const turn = await call(turnPath(question), undefined, { signal }).catch(() => {});
    if (signal.aborted) return;
    if (turn?.lesson_by === me.name) return (misses = 0), notify("You answered that turn in another tab.");
    if (!(late && turn?.unanswered)) return notify("That turn no longer waits for you. Nothing was charged.");
    notify("Time ran out, so the caller was answered without you. Nothing was charged.");
    if (++misses < MISSES || held) return;
    pause(true);
    notify(`You missed ${MISSES} turns in a row, so you have been paused.`);
  }

  async function answer(question, body, words) {
    answered.add(nameOf(question));
    misses = 0;
    const sending = post(`${turnPath(question)}/answer`, { ...body, seen: question.card });
    if (!body.text) lessons.add(question, words, sending);
    closeEmptyPanels();
    draw();
    try {
      state.budget = (await sending).budget;
      return true;
    } catch (error) {
      complain(error);
      answered.delete(nameOf(question));
      questions = questions.filter((other) => nameOf(other) !== nameOf(question)); // Until the news says otherwise.
      listen();
    }
  }

  async function sendWords(dialogue, text) {
    const { asked_to_wait, turns } = panels.get(dialogue).news;
    const asking = current?.dialogue === dialogue;
    if (asking && !locked(stage)) return answer(current, { text });
    if (asked_to_wait) return act(`${turnPath({ dialogue, turn: turns })}/answer`, { text }).finally(listen);
    notify(asking ? "The caller has just spoken, so that was not sent. Read it, and send again."
      : "The caller is not waiting for a reply. Send this when their next turn comes.");
  }

  function showTakeovers(takeovers) {
    for (const [dialogue, news] of Object.entries(takeovers)) {
      if (!panels.has(dialogue) && (!news.over || dialogue in drafts)) {
        const actions = { send: (text) => sendWords(dialogue, text), changed: listen, close: () => (closePanel(dialogue), settleAll()) };
        panels.set(dialogue, takeoverPanel(dialogue, drafts, actions));
        holding.append(panels.get(dialogue).node);
        settleAll();
      }
      if (panels.get(dialogue)?.news.waiting && !news.waiting) chime(); // The caller has spoken, with no card.
      panels.get(dialogue)?.update(news);
    }
  }

  function closePanel(dialogue) {
    panels.get(dialogue).node.remove();
    panels.delete(dialogue);
    delete drafts[dialogue];
  }

  function closeEmptyPanels() {
    for (const { dialogue, isEmpty, news } of panels.values()) if (news.over && isEmpty()) closePanel(dialogue);
  }

  const settleAll = () => [stage, lessons.node].forEach((node) => settle(node));

  /** Starting again drops the news that is on its way, which may be from before a change. */
  function listen() {
    poll(++listening);
  }

  async function poll(mine) {
    for (let seen = ""; mine === listening && !signal.aborted; draw()) {
      const takeovers = [...new Set([...Object.keys(drafts), ...panels.keys()])].slice(-MOST_PANELS);
      const news = await call("inbox", { seen, takeovers, tab: TAB }, { signal, patience: PATIENCE }).catch(() => {});
      if (mine !== listening || signal.aborted) return;
      [seen, state.connected] = [news?.seen ?? "", Boolean(news)];
      if (!news) {
        draw();
        await sleep(500);
        continue;
      }
      questions = news.questions.map((q) => ({ ...q, ends: performance.now() + 1000 * q.seconds_left }));
      [held, state.budget, state.paused] = [news.held, news.budget, news.paused];
      if (!questions.length) answered.clear();
      showTakeovers(news.takeovers);
    }
  }

  /** A pause shows at once. The requests go one at a time, so that the last is the one that holds. */
  function pause(paused) {
    misses = 0;
    if (paused) {
      [state.paused, listening] = [true, listening + 1];
      draw();
    }
    pausing = pausing.then(() => act("inbox/pause", { paused })).then(listen);
  }

  function command(name) {
    if (name === "P") return pause.bind(null, !state.paused);
    if (name === "U") return lessons.undoLast();
    const button = stage.querySelector(`[aria-keyshortcuts~="${CSS.escape(name)}"]`);
    if (button) return locked(button) ? tooSoon : () => button.isConnected && button.click();
  }

  function tooSoon() {
    settle(stage, HAMMERING);
    notify("That turn had only just appeared, so nothing was sent.");
  }

  const leave = () => call("inbox/leave", { tab: TAB }, { keepalive: true }).catch(() => {}); // It lapses by itself anyway.
  const timer = setInterval(tick, 100);
  listenForKeys(signal, {
    command,
    textBox: () => (panels.get(held) ?? [...panels.values()].at(-1))?.box,
    onEscape: () => (closeEmptyPanels(), focusStage()),
  });
  addEventListener("pagehide", leave, { signal });
  signal.addEventListener("abort", () => (clearInterval(timer), leave()));
  queueMicrotask(() => (draw(), listen()));
  return [h("div.row.spread.title", h("h1", "Teach"), bar), alert, holding, stage, lessons.node];
}
