// The commands and their output. It is bounded, and follows new text only while the user is at its end.

import { byId, element } from "./dom.js";
import { MAX_CHARACTERS, MAX_LINES, Screen } from "./screen.js";

const PAINT_MILLISECONDS = 80;
const MAX_ENTRIES = 200;
const FULL_OUTPUTS = 3;

const transcript = byId("transcript");
const unpainted = new Set();
let following = true;
let lastTop = 0;
let timer = null;

export function enableTranscript() {
  transcript.onscroll = () => noteScrolling() && unpainted.size && paintSoon();
  byId("clear").onclick = clearTranscript;
}

/** A command that still runs comes back with its next output. */
export function clearTranscript() {
  for (const node of transcript.children) node.entry.clear();
  transcript.replaceChildren();
  unpainted.clear();
  following = true;
}

function noteScrolling() {
  const { scrollTop, scrollHeight, clientHeight } = transcript;
  following = scrollHeight - scrollTop - clientHeight < 2 || (following && scrollTop >= lastTop);
  lastTop = scrollTop;
  return following;
}

/** Laying the text out for every piece of output would freeze the page. */
function paintSoon() {
  timer ??= setTimeout(paint, PAINT_MILLISECONDS);
}

function paint() {
  clearTimeout(timer);
  timer = null;
  noteScrolling();
  for (const output of unpainted) {
    // Dropping the first lines would pull the text away from someone who reads it.
    if (output.screen.shortened && !following) continue;
    const { text } = output.screen;
    output.textContent = text;
    output.size = Math.max(text.length / MAX_CHARACTERS, text.split("\n").length / MAX_LINES);
    unpainted.delete(output);
  }
  if (!following) return;
  dropOldEntries();
  transcript.scrollTop = transcript.scrollHeight;
  lastTop = transcript.scrollTop;
}

function dropOldEntries() {
  let size = 0;
  [...transcript.children].reverse().forEach((node, age) => {
    for (const line of node.children) size += line.size ?? 0;
    if (age >= MAX_ENTRIES || (age && size > FULL_OUTPUTS)) node.remove();
  });
}

/** One command, or without one, a remark of the page's own. */
export class Entry {
  #node = element("article", { entry: this });
  #output = null;
  #typed;

  constructor(command) {
    if (!command) return;
    this.#typed = element("pre", { className: "typed" }, command);
    this.#add(this.#typed);
    transcript.scrollTop = transcript.scrollHeight;
    paint();
  }

  clear() {
    this.#node.replaceChildren(this.#typed ?? "");
    this.#output = null;
  }

  note(tone, text) {
    this.#add(element("pre", { className: `note ${tone}` }, text));
    paint();
  }

  write(text) {
    this.#output ??= this.#add(element("pre", { className: "output", screen: new Screen() }));
    this.#output.screen.write(text);
    unpainted.add(this.#output);
    paintSoon();
  }

  finish({ exit_code, timed_out, cancelled, duration }) {
    if ([...this.#node.children].some((line) => line.screen?.shortened)) {
      this.note("warning", "Only the end of the output is shown.");
    }
    const outcome = timed_out ? "timed out" : cancelled ? "stopped" : `exit ${exit_code}`;
    const time = duration < 1 ? `${Math.ceil(duration * 1000)} ms` : `${duration.toFixed(1)} s`;
    this.note(outcome === "exit 0" ? "ok" : "error", `${outcome} · ${time}`);
  }

  #add(line) {
    noteScrolling();
    if (!this.#node.isConnected) transcript.append(this.#node);
    this.#node.append(line);
    this.#output = null;
    return line;
  }
}
