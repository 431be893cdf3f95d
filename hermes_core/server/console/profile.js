// The profile that the page shows. It lasts as long as the tab, through reloads and sign-ins.

import { byId, element } from "./dom.js";

const COMMANDS =
  /(?<![\w./-])hermes(?= (?:backends|config|cp|doctor|explain|plugins|run|sandboxes|setup|shell|status)\b)/g;

let launchProfile = "default";

export const profile = () => sessionStorage.getItem("hermes-profile");
export const setProfile = (name) => sessionStorage.setItem("hermes-profile", name);

/** A profile that has gone stays chosen, since falling back to another could run commands on the host. */
export function showProfiles({ launch, profiles }) {
  launchProfile = launch;
  if (!profile()) setProfile(launch);
  const option = (name) =>
    element("option", { value: name, selected: name === profile() }, name, !profiles.includes(name) && " (missing)");
  byId("profile").replaceChildren(...[...new Set([...profiles, profile()])].map(option));
}

/** Makes the `hermes` commands in a piece of help act on the profile that the page shows. */
export function advice(text) {
  const plain = !profile() || (profile() === "default" && launchProfile === "default");
  return plain ? text : text.replace(COMMANDS, () => `hermes --profile ${profile()}`);
}
