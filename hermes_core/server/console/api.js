// The gateway's HTTP API. The token lasts as long as the tab.

import { pause } from "./dom.js";
import { advice, profile } from "./profile.js";

const BUSY_MILLISECONDS = 30;
const WRONG_TOKEN =
  "The gateway does not accept this token. Unless HERMES_SERVER_TOKEN is set, it prints a new one at each start.";

export const token = {
  get: () => sessionStorage.getItem("hermes-token"),
  set: (value) => sessionStorage.setItem("hermes-token", value),
};

/** The gateway's problem as an error. A hint about routes is for programs, and is left out. */
export function failure({ error, detail, hint }, status) {
  const lines = status === 401 ? [WRONG_TOKEN] : [detail, !/^[A-Z]+ \/api\//.test(hint) && hint];
  return Object.assign(new Error(advice(lines.filter(Boolean).join("\n"))), { kind: error, status });
}

async function send(method, path, body) {
  const sent = token.get();
  // A header holds bytes, and a pasted token may hold any character.
  const bytes = String.fromCharCode(...new TextEncoder().encode(sent));
  const headers = { Authorization: `Bearer ${bytes}`, "Content-Type": "application/json" };
  // keepalive lets a closing tab still close its session.
  const options = { method, headers, body: body && JSON.stringify(body), keepalive: method === "DELETE" };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The gateway does not answer. Is `hermes serve` still running?");
  });
  if (response.ok) return response;
  const error = failure(await response.json().catch(() => ({ detail: response.statusText })), response.status);
  if (error.status === 401 && sent === token.get()) dispatchEvent(new CustomEvent("unauthorized", { detail: error }));
  throw error;
}

export async function call(method, path, body) {
  const response = await send(method, path, body);
  return response.status === 204 ? null : response.json();
}

/** Yields the events of a command, one JSON object a line, until the connection ends or breaks. */
export async function* events(path, body) {
  const response = await send("POST", path, body);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const next = () => reader.read().catch(() => ({ done: true }));
  let rest = "";
  let rested = performance.now();
  for (let read = await next(); !read.done; read = await next()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      yield JSON.parse(line);
      // Data that has already arrived would never let a key or a click in. A hidden tab has neither.
      if (performance.now() - rested > BUSY_MILLISECONDS && !document.hidden) {
        await pause(0);
        rested = performance.now();
      }
    }
  }
}

let requests = 0;
const newest = new Map();

/** Hands the chosen profile's data to `show`, unless another profile was chosen or a later answer came first. */
export async function forProfile(path, show) {
  const asked = profile();
  const number = ++requests;
  const [outcome] = await Promise.allSettled([call("GET", `${path}?profile=${encodeURIComponent(asked)}`)]);
  if (asked !== profile() || number < newest.get(path)) return;
  newest.set(path, number);
  if (outcome.reason) throw outcome.reason;
  show(outcome.value);
}
