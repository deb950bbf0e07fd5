// The owner's list of logins.

import { act, follow, randomId } from "./api.js";
import { h, notify, redrawer, show } from "./dom.js";
import { busy, settle } from "./button_locks.js";

const ROLES = { teacher: "Teacher", tester: "Tester, who may only chat" };

export function teamPage(me, signal) {
  const [list, issued] = [h("section.card"), h("div", { role: "status" })];
  const name = h("input", { id: "name", required: true, maxlength: 40, autocomplete: "off" });
  const role = h("select", { id: "role" }, Object.entries(ROLES).map(([value, label]) => h("option", { value }, label)));
  const add = h("button.primary", "Add");
  let request = randomId(); // It changes only once its link has been shown, so trying again gets that link.
  let issuedTo;

  async function revoke(login) {
    if (!confirm(`Revoke the login of ${login.name}? Their lessons stay.`)) return;
    if (await busy(list, act("logins/revoke", { name: login.name, seen: login.id }))) notify(`${login.name} can no longer sign in.`, "good");
    if (issuedTo === login.name) show(issued);
    refresh();
  }

  const refresh = follow("logins", 10, signal, redrawer(list, ({ logins }) => [
    h("h2", "Logins"),
    logins.length === 0 ? h("p.muted", "Only you can sign in. Give each teacher a login, so that lessons carry their name.")
      : h("ul.rows", logins.map((login) => h("li.row.spread",
        h("span", h("strong", login.name), h("span.muted", ` · ${ROLES[login.role]}`)),
        h("button.quiet", { "data-focus": login.name, "aria-label": `Revoke ${login.name}`, onclick: () => revoke(login) }, "Revoke")))),
  ], settle));

  async function onsubmit(event) {
    event.preventDefault();
    const sent = name.value;
    const result = await busy(add, act("logins", { name: sent, role: role.value, request }));
    if (!result) return;
    [issuedTo, request] = [sent.trim(), randomId()];
    const link = h("input", { id: "link", readonly: true, value: new URL(`#key=${result.key}`, location.href).href });
    show(issued, h("label", { for: "link" }, `Send this link to ${issuedTo}. It signs them in, and is shown only now.`), link);
    refresh();
    if (name.value !== sent) return; // The next name is being typed.
    name.value = "";
    link.focus();
    link.select();
  }

  return h("div.narrow", h("h1.title", "Team"),
    h("form.card.fields", { onsubmit }, h("h2", "Add a login"),
      h("label", { for: "name" }, "Name"), name, h("label", { for: "role" }, "Role"), role,
      add, issued),
    list);
}
