// The backend picker. Choosing a row only shows it; the button makes it the profile's backend.

import { call, forProfile, profile } from "./api.js";
import { badge, byId, element, muted, reporting } from "./dom.js";

const STATUS = { ready: "Ready", needs_setup: "Needs set-up", unavailable: "Unavailable" };

const FLAGS = {
  is_remote: "Commands do not see the host's system",
  is_container: "The sandbox has a file system of its own",
  skip_container_guards: "Dangerous commands need no approval",
  cache_path_base: "Where the host's cache is copied to",
  strip_env_keys: "Credentials that no command may see",
  session_isolated_when_nonpersistent: "Each non-persistent session has its own sandbox",
};

export function loadBackends() {
  return reporting("backends", () => forProfile("tools/terminal/backends", show));
}

export function onBackendChange(changed) {
  byId("picker").onsubmit = (event) => {
    event.preventDefault();
    const backend = new FormData(event.target).get("backend");
    reporting("backends", async () => {
      await call("PUT", "tools/terminal/backend", { backend, profile: profile() });
      await changed();
      byId("backend-list").querySelector(":checked")?.focus();
    });
  };
}

function show({ active, backends, pinned, source }) {
  const current = backends.find((backend) => backend.active);
  byId("summary").textContent =
    current.status === "ready" ? `New sessions use ${current.label}` : `${current.label} is selected, but not ready`;
  byId("lock").hidden = !pinned;
  byId("lock").textContent = `Locked to ${active} by your administrator (${source})`;
  byId("backend-list").replaceChildren(...backends.map((backend) => choice(backend, pinned)));
  showDetail(current, pinned);
}

function choice(backend, pinned) {
  const onchange = () => showDetail(backend, pinned);
  return element(
    "label",
    { className: "choice" },
    element("input", { type: "radio", name: "backend", value: backend.name, checked: backend.active, onchange }),
    element("span", { className: "name" }, backend.label),
    backend.active && badge("accent", "Active"),
    badge(backend.status, STATUS[backend.status]),
  );
}

function showDetail(backend, pinned) {
  const obstacle =
    (pinned && "The backend is locked.") ||
    (!backend.allowed && "Not in terminal.allowed_backends.") ||
    (backend.active && "This is the active backend.");
  const help = backend.setup_instructions.map((line) => element("pre", {}, line || " "));
  const parts = [
    element(
      "div",
      {},
      element("h3", {}, backend.label, element("code", {}, [backend.name, backend.source].filter(Boolean).join(" · "))),
      muted(backend.description),
    ),
    backend.detail && element("p", { className: `state ${backend.status}` }, backend.detail),
    backend.traits && element("div", {}, element("h4", {}, "Flags"), flags(backend.traits)),
    help.length && element("div", {}, element("h4", {}, "Set-up"), element("div", { className: "help" }, ...help)),
    element(
      "footer",
      {},
      element("button", { className: "primary", disabled: Boolean(obstacle) }, "Use this backend"),
      muted(obstacle),
    ),
  ];
  byId("backend-detail").replaceChildren(...parts.filter(Boolean));
}

function flags(traits) {
  const rows = Object.entries(FLAGS).map(([flag, title]) =>
    element("div", { title }, element("dt", {}, flag), element("dd", {}, flagText(traits[flag]))),
  );
  return element("dl", { className: "flags" }, ...rows);
}

function flagText(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return (Array.isArray(value) ? value.join(", ") : value) || "none";
}
