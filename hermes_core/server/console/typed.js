// What the user typed in the command box: the draft and the earlier commands. Both last as long as the tab.

import { byId } from "./dom.js";

const MAX_COMMANDS = 100;

const box = byId("command");
const earlier = JSON.parse(sessionStorage.getItem("hermes-history") ?? "[]");
let position = earlier.length;
let draft = "";

function store(key, value) {
  try {
    sessionStorage.setItem(key, value);
  } catch (error) {
    console.warn(error); // too long to keep, which must not stop it from running
  }
}

function setText(text) {
  box.value = text;
  store("hermes-draft", text);
}

export function enableHistory() {
  box.value = sessionStorage.getItem("hermes-draft") ?? "";
  box.oninput = () => store("hermes-draft", box.value);
  box.addEventListener("keydown", (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step || event.shiftKey || event.isComposing) return;
    const ahead = step < 0 ? box.value.slice(0, box.selectionStart) : box.value.slice(box.selectionEnd);
    if (ahead.includes("\n") || position + step < 0 || position + step > earlier.length) return;
    event.preventDefault();
    if (position === earlier.length) draft = box.value;
    position += step;
    setText(earlier[position] ?? draft);
  });
}

/** Empties the box into the history. */
export function takeCommand() {
  const command = box.value;
  if (command !== earlier.at(-1)) earlier.push(command);
  if (earlier.length > MAX_COMMANDS) earlier.shift();
  position = earlier.length;
  store("hermes-history", JSON.stringify(earlier));
  setText("");
  return command;
}

/** Puts back a command that did not run, unless the user has begun another. */
export function giveBack(command) {
  if (!box.value) setText(command);
}
