// The box that tries commands. A command runs where the label said when it was sent, or not at all.

import { call, events, failure } from "./api.js";
import { byId, pause } from "./dom.js";
import { catchUp, closeSession, place, prepareSession, setRunning } from "./place.js";
import { advice } from "./profile.js";
import { loadSessions } from "./sessions.js";
import { Entry, enableTranscript } from "./transcript.js";
import { enableHistory, giveBack, takeCommand } from "./typed.js";

const RETRY_MILLISECONDS = 100;
const NEEDS_SET_UP = ["BackendUnavailable", "ConfigError"];

const box = byId("command");
let current = null;

export const isRunning = () => current !== null;

/** `update` brings the page's labels up to date. */
export function enableCommandBox(update) {
  byId("command-form").onsubmit = (event) => {
    event.preventDefault();
    if (box.value.trim() && !current) submit(takeCommand(), update);
  };
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) byId("command-form").requestSubmit();
  };
  byId("stop").onclick = stopCommand;
  addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && stopCommand());
  addEventListener("beforeunload", (event) => current && event.preventDefault());
  addEventListener("pagehide", closeSession);
  enableHistory();
  enableTranscript();
}

export function stopCommand() {
  current?.stop();
  return current?.ended;
}

function setCurrent(command) {
  current = command;
  const [on, off] = command ? [byId("stop"), byId("run")] : [byId("run"), byId("stop")];
  if (document.activeElement === off) box.focus({ preventScroll: true });
  on.disabled = false;
  off.disabled = true;
}

async function submit(text, update) {
  setCurrent(new Command(text, place(), update));
  await current.ended;
  setCurrent(null);
  await loadSessions();
}

class Command {
  #stopping = new AbortController();
  #cancelling = null;
  #over = false;

  constructor(text, promised, update) {
    this.text = text;
    this.entry = new Entry(text);
    this.ended = this.#attempt(promised, update);
  }

  stop() {
    this.#stopping.abort();
  }

  async #attempt(promised, update) {
    let session = null;
    try {
      session = await this.#prepare(promised, update);
      setRunning(true);
      await this.#run(session.id);
    } catch (error) {
      this.entry.note("error", error.message);
      if (!session || error.status || NEEDS_SET_UP.includes(error.kind)) giveBack(this.text);
    }
    this.#over = true;
    if (session) this.#warn(await catchUp(session.id));
    setRunning(false);
    await this.#cancelling; // one that is still on its way would stop the next command
  }

  #warn(texts) {
    for (const text of texts) this.entry.note("warning", advice(text));
  }

  async #prepare(promised, update) {
    const stopped = new Promise((resolve) => (this.#stopping.signal.onabort = () => resolve(null)));
    const session = await Promise.race([prepareSession(), stopped]);
    if (!session) throw new Error("stopped before it began");
    this.#warn(session.warnings);
    if (session.backend !== promised.backend || (promised.cwd && session.cwd !== promised.cwd)) {
      await update();
      throw new Error(`Nothing ran, since commands now run on ${session.backend}, in ${session.cwd}. Run it again.`);
    }
    return session;
  }

  async #run(id) {
    this.#stopping.signal.onabort = () => (this.#cancelling = this.#cancel(id));
    for await (const event of events(`sessions/${id}/stream`, { command: this.text, wait_for_approval: true })) {
      if (event.type === "output") this.entry.write(event.text);
      if (event.type === "approval") await this.#ask(event);
      if (event.type === "error") throw failure(event);
      if (event.type === "result") {
        this.#warn(event.notices);
        return this.entry.finish(event);
      }
    }
    throw new Error("The connection ended before the command did.");
  }

  async #ask({ id, reasons }) {
    this.entry.note("warning", `Needs approval: ${reasons.join("; ")}`);
    await loadSessions();
    // Somebody who is typing would press the button by accident.
    if (document.activeElement === box && !box.value) byId(`question-${id}`)?.querySelector("button").focus();
  }

  /** The request to stop may overtake the command, and then finds nothing. */
  async #cancel(id) {
    while (!this.#over) {
      const answer = await call("POST", `sessions/${id}/cancel`).catch(console.warn);
      if (answer?.cancelled) return;
      await pause(RETRY_MILLISECONDS);
    }
  }
}
