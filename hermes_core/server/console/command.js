// The box that tries commands, on a session that belongs to this tab.

import { call, describe, events, profile } from "./api.js";
import { byId, element } from "./dom.js";
import { loadSessions } from "./sessions.js";

const MAX_CHARACTERS = 200_000;
const COLOURS = /\x1b\[[0-9;?]*[A-Za-z]/g;

let session = null;

export function enableCommandBox() {
  byId("command-form").onsubmit = (event) => {
    event.preventDefault();
    if (byId("command").value.trim() && !byId("run").hidden) submit(byId("command").value);
  };
  byId("command").onkeydown = (event) => {
    if (event.key === "Escape") byId("stop").click();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    byId("command-form").requestSubmit();
  };
  byId("stop").onclick = () => session && call("POST", `sessions/${session.id}/cancel`).catch(console.warn);
  addEventListener("pagehide", closeSession);
}

/** The next command then starts a session with the present profile and backend. */
export async function closeSession() {
  const closing = session;
  setSession(null);
  if (closing) await call("DELETE", `sessions/${closing.id}`).catch(console.warn);
}

function setSession(value) {
  session = value;
  byId("where").textContent = value ? `${value.backend} · ${value.cwd}` : "Starts a session on the active backend";
}

function setRunning(running) {
  byId("run").hidden = running;
  byId("stop").hidden = !running;
  byId("command").focus();
}

async function submit(command) {
  const entry = new Entry(command);
  byId("command").value = "";
  setRunning(true);
  try {
    await run(command, entry);
  } catch (error) {
    if (error.status === 404) setSession(null);
    entry.note("error", error.message);
  }
  setRunning(false);
  await loadSessions();
}

async function run(command, entry) {
  if (!session) {
    setSession(await call("POST", "sessions", { profile: profile() }));
    for (const warning of session.warnings) entry.note("warning", warning);
  }
  const { id } = session;
  for await (const event of events(`sessions/${id}/stream`, { command, wait_for_approval: true })) {
    if (event.type === "output") entry.write(event.text);
    if (event.type === "approval") {
      entry.note("warning", `Needs approval: ${event.reasons.join("; ")}`);
      await loadSessions();
      byId(`question-${event.id}`)?.querySelector("button").focus();
    }
    if (event.type === "error") throw new Error(describe(event));
    if (event.type === "result") {
      if (session?.id === id) setSession({ ...session, backend: event.backend, cwd: event.cwd });
      return entry.finish(event);
    }
  }
  throw new Error("The connection ended before the command did.");
}

/** One command in the transcript. */
class Entry {
  constructor(command) {
    this.node = element("article");
    byId("transcript").append(this.node);
    this.add(element("pre", { className: "typed" }, command));
  }

  add(line) {
    this.node.append(line);
    this.output = null;
    this.scroll();
    return line;
  }

  note(tone, text) {
    this.add(element("pre", { className: `note ${tone}` }, text));
  }

  write(text) {
    const output = this.output ?? this.add(element("pre", { className: "output" }));
    const all = output.textContent + text.replace(COLOURS, "");
    this.shortened ||= all.length > MAX_CHARACTERS;
    output.textContent = all.slice(-MAX_CHARACTERS);
    this.output = output;
    this.scroll();
  }

  finish({ exit_code, timed_out, cancelled, duration, notices }) {
    if (this.shortened) this.note("warning", "Only the end of the output is shown.");
    for (const notice of notices) this.note("warning", notice);
    const outcome = timed_out ? "timed out" : cancelled ? "stopped" : `exit ${exit_code}`;
    const time = duration < 1 ? `${Math.ceil(duration * 1000)} ms` : `${duration.toFixed(1)} s`;
    this.note(outcome === "exit 0" ? "ok" : "error", `${outcome} · ${time}`);
  }

  /** Once a frame, since measuring a long transcript for every piece of output would freeze the page. */
  scroll() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => byId("transcript").scrollTo(0, byId("transcript").scrollHeight));
  }
}
