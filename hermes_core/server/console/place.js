// Where the command box runs: this tab's session, and the label that says so.

import { call } from "./api.js";
import { byId } from "./dom.js";
import { profile } from "./profile.js";
import { Entry } from "./transcript.js";

let session = null;
let selected = null;
let running = false;
let preparing = Promise.resolve();

export const ownSession = () => session?.id;

/** What the label promises. A running command stays in its session, and the next goes to the selected backend. */
export function place() {
  const stays = session && (running || !selected || selected === session.backend);
  return stays ? { backend: session.backend, cwd: session.cwd } : { backend: selected };
}

function show() {
  const { backend, cwd } = place();
  const next = selected && selected !== backend ? `. The next command runs on ${selected}` : "";
  const text = cwd ? `${backend} · ${cwd}${next}` : backend ? `Starts a session on ${backend}` : "";
  if (byId("where").textContent !== text) byId("where").textContent = text;
}

/** The profile's backend, or null while its settings cannot be read. */
export function setSelected(backend) {
  if (session && backend && backend !== selected && backend !== session.backend) {
    new Entry().note("warning", `The next command runs on ${backend}, and no longer on ${session.backend}.`);
  }
  selected = backend;
  show();
}

export function setRunning(value) {
  running = value;
  show();
}

/** Takes on the session's state, and gives the warnings that are new in it. */
function adopt(state) {
  const known = session?.id === state.id ? session.warnings : [];
  session = state;
  show();
  return state.warnings.filter((warning) => !known.includes(warning));
}

/** Learns where a command has left the session, even one that failed. Gives the new warnings. */
export async function catchUp(id) {
  const state = await call("GET", `sessions/${id}`).catch(console.warn);
  return state && session?.id === id ? adopt(state) : [];
}

/** It was closed by somebody else, or the gateway has restarted. */
export function forgetSession(id) {
  if (session?.id !== id) return;
  session = null;
  new Entry().note("warning", "This tab's session has ended. The next one starts without its directory and variables.");
  show();
}

export async function closeSession() {
  const closing = session;
  session = null;
  show();
  if (closing) await call("DELETE", `sessions/${closing.id}`).catch(console.warn);
}

/** Gives an open session with the settings as they are now, and its new warnings. One at a time. */
export function prepareSession() {
  const asked = profile();
  preparing = preparing.catch(() => {}).then(() => prepare(asked));
  return preparing;
}

async function prepare(asked) {
  const reloaded = session && (await reload(session.id));
  const state = reloaded ?? (await call("POST", "sessions", { profile: asked }));
  if (asked !== profile()) {
    await call("DELETE", `sessions/${state.id}`).catch(console.warn);
    throw new Error("Another profile was chosen, so nothing ran.");
  }
  return { ...state, warnings: adopt(state) };
}

async function reload(id) {
  try {
    return await call("POST", `sessions/${id}/reload`);
  } catch (error) {
    if (error.status !== 404) throw error;
    forgetSession(id);
    return null;
  }
}
