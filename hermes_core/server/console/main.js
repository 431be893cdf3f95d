// Signs in, and keeps the panels up to date.

import { call, token } from "./api.js";
import { loadBackends, onBackendChange } from "./backends.js";
import { closeSession, enableCommandBox } from "./command.js";
import { filterSettings, loadDoctor, loadSettings } from "./diagnostics.js";
import { byId, element, reporting } from "./dom.js";
import { loadSessions } from "./sessions.js";

const POLL_MILLISECONDS = 2000;
const main = document.querySelector("main");

const refresh = () => Promise.all([loadBackends(), loadSettings(), loadDoctor(), loadSessions()]);

async function startOver() {
  await closeSession();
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
    const { launch, profiles } = await call("GET", "profiles");
    byId("profile").replaceChildren(...profiles.map((name) => element("option", { selected: name === launch }, name)));
    accepted = true;
  });
  setSignedIn(accepted);
  if (accepted) await refresh();
}

async function poll() {
  if (!main.hidden && !document.hidden) await loadSessions();
  setTimeout(poll, POLL_MILLISECONDS);
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  token.set(byId("token").value.trim());
  byId("token").value = "";
  signIn();
};
byId("refresh").onclick = refresh;
byId("filter").oninput = filterSettings;
byId("profile").onchange = () => {
  for (const id of ["backend-list", "backend-detail", "setting-rows", "transcript"]) byId(id).replaceChildren();
  startOver();
};
addEventListener("unauthorized", () => setSignedIn(false));
addEventListener("hashchange", signIn);
onBackendChange(startOver);
enableCommandBox();
poll();
signIn();
