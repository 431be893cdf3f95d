// The backend picker. Choosing a row only shows it; the button makes it the profile's backend.

import { call, forProfile } from "./api.js";
import { badge, byId, element, muted, reporting } from "./dom.js";
import { advice, profile } from "./profile.js";

const STATUS = { ready: "Ready", needs_setup: "Needs set-up", unavailable: "Unavailable" };

const FLAGS = {
  is_remote: "Commands do not see the host's system",
  is_container: "The sandbox has a file system of its own",
  skip_container_guards: "Dangerous commands need no approval",
  cache_path_base: "Where the host's cache is copied to",
  strip_env_keys: "Credentials that no command may see",
  session_isolated_when_nonpersistent: "Each non-persistent session has its own sandbox",
};

let active = null;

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
    });
  };
}

/** The selection is known at once, while the rows wait for every backend's probe. Null if it is not known. */
export function showSelection(selection) {
  const lock = selection?.pinned ? `Locked to ${selection.backend} by your administrator (${selection.source})` : "";
  byId("lock").hidden = !lock;
  if (byId("lock").textContent !== lock) byId("lock").textContent = lock;
  if (selection?.backend === active) return;
  active = null;
  byId("summary").textContent = selection ? "Checking the backends…" : "";
  byId("backend-list").querySelector(".accent")?.remove();
}

function show({ active: name, backends, pinned }) {
  const current = backends.find((backend) => backend.active);
  // The row that the user is reading stays open, unless another backend has become the active one.
  const browsed = name === active && new FormData(byId("picker")).get("backend");
  const shown = backends.find((backend) => backend.name === browsed) ?? current;
  const focused = byId("picker").contains(document.activeElement);
  active = name;
  byId("summary").textContent =
    current.status === "ready" ? `New sessions use ${current.label}` : `${current.label} is selected, but not ready`;
  byId("backend-list").replaceChildren(...backends.map((backend) => choice(backend, pinned, backend === shown)));
  showDetail(shown, pinned);
  if (focused) byId("backend-list").querySelector(":checked").focus({ preventScroll: true });
}

function choice(backend, pinned, checked) {
  const onchange = () => showDetail(backend, pinned);
  return element(
    "label",
    { className: "choice" },
    element("input", { type: "radio", name: "backend", value: backend.name, checked, onchange }),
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
  const lines = [...backend.setup_instructions];
  if (backend.status === "needs_setup") lines.push(`Run \`hermes setup --backend ${backend.name}\`, then press Refresh.`);
  const help = lines.map((line) => element("pre", {}, advice(line) || " "));
  const parts = [
    element(
      "div",
      {},
      element("h3", {}, backend.label, element("code", {}, [backend.name, backend.source].filter(Boolean).join(" · "))),
      muted(backend.description),
    ),
    backend.detail && element("p", { className: `state ${backend.status}` }, advice(backend.detail)),
    backend.traits && element("div", {}, element("h4", {}, "Capabilities"), capabilities(backend)),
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

function capabilities({ capabilities: declared = [], fresh }) {
  const names = fresh ? [...declared, "fresh"] : declared;
  return element("p", { className: "capabilities" }, names.join(", ") || "None declared");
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
