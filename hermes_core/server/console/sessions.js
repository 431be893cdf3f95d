// The profile's live sessions, and the commands among them that wait for an answer.

import { call, forProfile } from "./api.js";
import { badge, byId, element, muted, reporting, updateList } from "./dom.js";

const ANSWERS = { deny: "Deny", once: "Allow once", session: "Allow for this session" };

export function loadSessions() {
  return reporting("sessions", () =>
    Promise.all([forProfile("sessions", showSessions), forProfile("approvals", showQuestions)]),
  );
}

function showSessions(sessions) {
  byId("session-count").textContent = `${sessions.length} open`;
  const none = () => element("li", { className: "muted" }, "No session is open in this profile.");
  updateList(byId("session-rows"), sessions.length ? sessions : [null], sessions.length ? sessionRow : none);
}

function sessionRow({ id, backend, cwd, busy }) {
  const onclick = () =>
    reporting("sessions", async () => {
      await call("DELETE", `sessions/${encodeURIComponent(id)}`);
      await loadSessions();
    });
  return element(
    "li",
    {},
    busy ? badge("accent", "running") : badge("neutral", "idle"),
    element("div", {}, element("code", {}, id), muted(`${backend} · ${cwd}`)),
    element("button", { onclick, ariaLabel: `Close session ${id}` }, "Close"),
  );
}

function showQuestions(questions) {
  byId("approvals").hidden = !questions.length;
  updateList(byId("approval-list"), questions, questionRow);
}

function questionRow({ id, session, backend, cwd, command, reasons }) {
  const answer = (decision) =>
    reporting("approvals", async () => {
      await call("POST", `approvals/${id}`, { decision });
      await loadSessions();
      byId("command").focus();
    });
  const buttons = Object.entries(ANSWERS).map(([decision, label]) =>
    element("button", { onclick: () => answer(decision) }, label),
  );
  const text = element(
    "div",
    {},
    element("pre", {}, spelledOut(command)),
    element("p", {}, reasons.join("; ")),
    muted(`${backend} · ${cwd} · session ${session}`),
  );
  return element("div", { className: "question", id: `question-${id}` }, text, ...buttons);
}

/** Invisible and direction-changing characters could make a command look like another. */
function spelledOut(command) {
  return command.replace(/[^\P{C}\n\t]/gu, (character) => `\\u{${character.codePointAt(0).toString(16)}}`);
}
