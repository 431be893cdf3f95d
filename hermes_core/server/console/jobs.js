// One session's jobs, and the screen of one of them, which a person can type into.

import { call } from "./api.js";
import { holdMovedButtons, steadyButton } from "./clicks.js";
import { badge, byId, element, reporting, updateList } from "./dom.js";
import { MAX_CHARACTERS, Screen } from "./screen.js";

const KEYS = {
  Enter: "\r",
  Backspace: "\x7f",
  Escape: "\x1b",
  ArrowUp: "\x1b[A",
  ArrowDown: "\x1b[B",
  ArrowRight: "\x1b[C",
  ArrowLeft: "\x1b[D",
  Home: "\x1b[H",
  End: "\x1b[F",
  Delete: "\x1b[3~",
  PageUp: "\x1b[5~",
  PageDown: "\x1b[6~",
};

let session = null;
let chosen = null;
let loading = null;
let typing = Promise.resolve();

const jobsPath = (id) => `sessions/${encodeURIComponent(id)}/jobs`;

export function enableJobs() {
  byId("job-form").onsubmit = (event) => {
    event.preventDefault();
    type({ text: `${byId("job-text").value}\n` });
    byId("job-text").value = "";
  };
  byId("job-hidden").onchange = ({ target }) => (byId("job-text").type = target.checked ? "password" : "text");
  byId("job-screen").onkeydown = pressKey;
  byId("job-screen").onpaste = (event) => chosen?.tty && type({ text: event.clipboardData.getData("text") });
  byId("job-interrupt").onclick = () => type({ text: "\x03" });
  byId("job-end-input").onclick = () => type({ close: true });
  byId("jobs-close").onclick = () => watchJobs(null);
}

export async function watchJobs(id) {
  session = id;
  choose(null);
  byId("job-rows").replaceChildren();
  byId("jobs").hidden = !id;
  byId("jobs-of").textContent = id ? `Session ${id}` : "";
  if (id) byId("jobs").scrollIntoView({ block: "nearest" });
  await loading;
  await loadJobs();
}

/** A sandbox may be slow to answer, so a poll that finds one under way joins it. */
export function loadJobs() {
  if (session) loading ??= reporting("jobs", look).finally(() => (loading = null));
  return loading;
}

async function look() {
  const asked = session;
  const jobs = await call("GET", jobsPath(asked)).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (asked !== session) return;
  if (!jobs) return void watchJobs(null);
  if (!chosen && jobs.length) choose(jobs.findLast((job) => job.waiting_for_input) ?? jobs.at(-1));
  const none = () => element("li", { className: "muted" }, "This session has no jobs.");
  updateList(byId("job-rows"), jobs.length ? jobs : [{}], jobs.length ? jobRow : none);
  holdMovedButtons();
  const job = jobs.find(({ id }) => id === chosen?.id);
  if (job) await showJob(chosen, job);
}

function choose(job) {
  chosen = job && { id: job.id, tty: job.tty, path: `${jobsPath(session)}/${job.id}`, log: new Screen(), offset: 0 };
  byId("job-view").hidden = !job;
  byId("job-screen").textContent = byId("job-refusal").textContent = byId("job-text").value = "";
  byId("job-form").hidden = true;
}

function jobRow(first) {
  const state = badge("neutral", "");
  const open = async () => {
    choose(first);
    await loading;
    await loadJobs();
  };
  const onclick = () => reporting("jobs", () => call("DELETE", `${jobsPath(session)}/${first.id}`).then(loadJobs));
  const kill = steadyButton({ onclick, ariaLabel: `Kill job ${first.id}` }, "Kill");
  const view = steadyButton({ onclick: open, ariaLabel: `Show job ${first.id}` }, "Show");
  const show = (job) => {
    const [tone, text] = stateOf(job);
    Object.assign(state, { className: `badge ${tone}`, textContent: text });
    kill.disabled = !job.running;
    view.parentNode.ariaCurrent = job.id === chosen?.id ? "true" : null;
  };
  return element("li", { show }, state, element("div", {}, element("code", {}, first.command)), view, kill);
}

function stateOf({ running, waiting_for_input, killed, exit_code }) {
  if (running) return waiting_for_input ? ["warning", "waiting"] : ["accent", "running"];
  if (killed || exit_code === null) return ["neutral", killed ? "killed" : "lost"];
  return [exit_code ? "error" : "ok", `exit ${exit_code}`];
}

async function showJob(view, job) {
  const text = job.tty ? (await call("GET", `${view.path}/screen`)).text : await followLog(view, job);
  if (view !== chosen) return;
  const screen = byId("job-screen");
  const atEnd = screen.scrollTop + screen.clientHeight >= screen.scrollHeight - 4;
  if (screen.textContent !== text) screen.textContent = text;
  if (atEnd) screen.scrollTop = screen.scrollHeight;
  byId("job-form").hidden = !(job.running && job.stdin);
  byId("job-interrupt").hidden = !job.tty;
}

async function followLog(view, job) {
  view.offset = Math.max(view.offset, job.output_bytes - 2 * MAX_CHARACTERS);
  if (view.offset < job.output_bytes) {
    const { text, next_offset } = await call("GET", `${view.path}/output?offset=${view.offset}`);
    view.log.write(text);
    view.offset = next_offset;
  }
  return view.log.text;
}

/** Tab still moves the focus, and Ctrl-C still copies what is selected. */
function pressKey(event) {
  const { key, ctrlKey, altKey, metaKey } = event;
  if (!chosen?.tty || byId("job-form").hidden || metaKey) return;
  const isControl = ctrlKey && !altKey;
  if (isControl && (key === "v" || (key === "c" && !getSelection().isCollapsed))) return;
  const control = /^[a-z]$/.test(key) && String.fromCharCode(key.charCodeAt(0) - 96);
  const text = isControl ? control : (KEYS[key] ?? ([...key].length === 1 && key));
  if (!text) return;
  event.preventDefault();
  event.stopPropagation();
  type({ text });
}

/** In order, and to the job that was on the screen when the key was pressed. */
function type(input) {
  const view = chosen;
  typing = typing.then(async () => {
    let refusal = "";
    try {
      await call("POST", `${view.path}/input`, { ...input, wait_for_approval: true });
    } catch (error) {
      refusal = error.message;
    }
    if (view === chosen) byId("job-refusal").textContent = refusal;
    setTimeout(loadJobs, 50);
  });
}
