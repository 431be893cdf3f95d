// Signs in, and keeps the panels up to date.

import { call, forProfile, token } from "./api.js";
import { loadBackends, onBackendChange, showSelection } from "./backends.js";
import { guardClicks } from "./clicks.js";
import { enableCommandBox, isRunning, stopCommand } from "./command.js";
import { filterSettings, loadDoctor, loadSettings } from "./diagnostics.js";
import { byId, reporting } from "./dom.js";
import { enableJobs, loadJobs, watchJobs } from "./jobs.js";
import { closeSession, setSelected } from "./place.js";
import { profile, setProfile, showProfiles } from "./profile.js";
import { loadSessions } from "./sessions.js";
import { clearTranscript } from "./transcript.js";

const POLL_MILLISECONDS = 1000;
const LISTS = ["backend-list", "backend-detail", "setting-rows", "findings", "session-rows", "approval-list"];
const main = document.querySelector("main");

let revision = null;

function select(selection) {
  showSelection(selection);
  setSelected(selection?.backend ?? null);
}

/** Looks at the settings, and reloads the slow panels only if those have changed. */
async function followSettings() {
  let latest = null;
  try {
    await forProfile("tools/terminal/backend", (selection) => {
      select(selection);
      latest = selection.revision;
    });
  } catch (error) {
    select(null);
    latest = error.message; // the panels show it
  }
  if (!latest || latest === revision) return;
  revision = latest;
  for (const load of [loadBackends, loadSettings, loadDoctor]) load();
}

const update = () => Promise.all([followSettings(), loadSessions()]);

function refresh() {
  revision = null;
  return update();
}

async function switchProfile() {
  const chosen = byId("profile").value;
  byId("profile").value = profile();
  if (isRunning() && !confirm("A command is still running. Stop it and switch the profile?")) return;
  await Promise.all([stopCommand(), isRunning() && closeSession()]);
  closeSession();
  setProfile(chosen);
  byId("profile").value = chosen;
  select(null);
  clearTranscript();
  watchJobs(null);
  for (const id of LISTS) byId(id).replaceChildren();
  await refresh();
}

function setSignedIn(signedIn) {
  main.hidden = byId("tools").hidden = !signedIn;
  byId("sign-in").hidden = signedIn;
  if (!signedIn) byId("token").focus();
}

async function signIn() {
  // The link carries the token in its fragment, which no server or log sees. Keep it out of the history too.
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked) {
    token.set(linked);
    history.replaceState(null, "", location.pathname);
  }
  if (!token.get()) return setSignedIn(false);
  let accepted = false;
  await reporting("sign-in", async () => {
    showProfiles(await call("GET", "profiles"));
    await refresh(); // before the command box shows, so that it can say where it runs
    accepted = true;
  });
  setSignedIn(accepted);
}

async function poll() {
  if (!main.hidden && !document.hidden) {
    loadJobs(); // a slow sandbox must not hold up the rest
    await update();
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  token.set(byId("token").value.trim());
  byId("token").value = "";
  signIn();
};
byId("refresh").onclick = () => Promise.all([call("GET", "profiles").then(showProfiles, console.warn), refresh()]);
byId("filter").oninput = filterSettings;
byId("profile").onchange = switchProfile;
addEventListener("unauthorized", ({ detail }) => {
  byId("sign-in").querySelector(".problem").textContent = detail.message;
  setSignedIn(false);
});
addEventListener("hashchange", signIn);
onBackendChange(refresh);
guardClicks();
enableCommandBox(update);
enableJobs();
poll();
signIn();
