// The profile's live sessions, and the commands among them that wait for an answer.

import { call, forProfile } from "./api.js";
import { holdMovedButtons, steadyButton } from "./clicks.js";
import { badge, byId, element, muted, reporting, updateList } from "./dom.js";
import { watchJobs } from "./jobs.js";
import { forgetSession, ownSession } from "./place.js";

const ANSWERS = { deny: "Deny", once: "Allow once", session: "Allow for this session" };

export function loadSessions() {
  const own = ownSession(); // one that opens from now on may be missing from the answer
  const show = (sessions) => {
    if (own && !sessions.some(({ id }) => id === own)) forgetSession(own);
    showSessions(sessions);
  };
  return reporting("sessions", () =>
    Promise.all([forProfile("sessions", show), forProfile("approvals", showQuestions)]),
  );
}

/** Sends a row's request. A row that has gone meanwhile is no failure. */
function act(panel, ...request) {
  return reporting(panel, async () => {
    await call(...request).catch((error) => {
      if (error.status !== 404) throw error;
    });
    await loadSessions();
  });
}

function showSessions(sessions) {
  byId("session-count").textContent = `${sessions.length} open`;
  const none = () => element("li", { className: "muted" }, "No session is open in this profile.");
  updateList(byId("session-rows"), sessions.length ? sessions : [{}], sessions.length ? sessionRow : none);
  holdMovedButtons();
}

function sessionRow({ id }) {
  const onclick = () => act("sessions", "DELETE", `sessions/${encodeURIComponent(id)}`);
  const state = badge("neutral", "idle");
  const place = element("p", { className: "muted" });
  const show = ({ backend, cwd, busy }) => {
    state.className = `badge ${busy ? "accent" : "neutral"}`;
    state.textContent = busy ? "running" : "idle";
    const text = `${backend} · ${cwd}${id === ownSession() ? " · this tab" : ""}`;
    if (place.textContent !== text) place.textContent = text;
  };
  const close = steadyButton({ onclick, ariaLabel: `Close session ${id}` }, "Close");
  const jobs = element("button", { onclick: () => watchJobs(id), ariaLabel: `Jobs of session ${id}` }, "Jobs");
  return element("li", { show }, state, element("div", {}, element("code", {}, id), place), jobs, close);
}

function showQuestions(questions) {
  byId("approvals").hidden = !questions.length;
  if (!questions.length) byId("approvals").querySelector(".problem").textContent = "";
  updateList(byId("approval-list"), questions, questionRow);
  holdMovedButtons();
}

function questionRow({ id, session, backend, cwd, command, reasons }) {
  const answer = async (decision) => {
    await act("approvals", "POST", `approvals/${id}`, { decision });
    // The focus has gone with the row, unless the user has put it elsewhere.
    if (document.activeElement === document.body) byId("command").focus({ preventScroll: true });
  };
  const buttons = Object.entries(ANSWERS).map(([decision, label]) =>
    steadyButton({ onclick: () => answer(decision) }, label),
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
