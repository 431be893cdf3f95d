// The gateway's HTTP API. The token lasts as long as the tab.

export const token = {
  get: () => sessionStorage.getItem("hermes-token"),
  set: (value) => sessionStorage.setItem("hermes-token", value),
};

export const describe = (problem) => [problem.detail, problem.hint].filter(Boolean).join("\n");

async function send(method, path, body) {
  const headers = { Authorization: `Bearer ${token.get()}`, "Content-Type": "application/json" };
  // keepalive lets a closing tab still close its session.
  const options = { method, headers, body: body && JSON.stringify(body), keepalive: method === "DELETE" };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The gateway does not answer. Is `hermes serve` still running?");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(describe(problem)), { status: response.status });
}

export async function call(method, path, body) {
  const response = await send(method, path, body);
  return response.status === 204 ? null : response.json();
}

/** Yields the events of a command, one JSON object a line. */
export async function* events(path, body) {
  const response = await send("POST", path, body);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

export const profile = () => document.getElementById("profile").value;

/** Hands the chosen profile's data to `show`, unless another profile was chosen meanwhile. */
export async function forProfile(path, show) {
  const asked = profile();
  const data = await call("GET", `${path}?profile=${encodeURIComponent(asked)}`);
  if (asked === profile()) show(data);
}
