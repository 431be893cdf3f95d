// A command's output as plain text: what a terminal would show, without colours, and only the end of it.

export const MAX_LINES = 2000;
export const MAX_CHARACTERS = 100_000;

// A control sequence, a string such as a title or a link's address, any other escape, or a control character.
const CONTROL =
  /\x1b(?:\[([0-?]*)[ -/]*([@-~])|[\]PX^_][^\x07\x1b\n]*\x07?|[ -/]*[0-~])?|[\x00-\x08\x0b-\x1f\x7f-\x9f]/g;
const UNFINISHED = /\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*|[ -/]*)$/;

export class Screen {
  #shortened = false;
  #lines = [""];
  #row = 0;
  #column = 0;
  #unread = "";

  get shortened() {
    this.#read();
    return this.#shortened;
  }

  /** Overwriting counts in UTF-16 units, which can leave half of a character. */
  get text() {
    this.#read();
    return this.#lines.join("\n").replace(/\p{Cs}/gu, "");
  }

  /** Skips most of a flood unread, or else the end of a stopped command would wait behind it. */
  write(piece) {
    this.#unread += piece;
    if (this.#unread.length < 4 * MAX_CHARACTERS) return;
    const end = this.#unread.slice(-2 * MAX_CHARACTERS);
    this.#unread = end.slice(end.slice(0, MAX_CHARACTERS).search(/[\r\n]/) + 1);
    this.#lines = [""];
    this.#row = this.#column = 0;
    this.#shortened = true;
  }

  #read() {
    let text = this.#unread;
    this.#unread = text.slice(-MAX_CHARACTERS).match(UNFINISHED)?.[0] ?? "";
    text = text.slice(0, text.length - this.#unread.length);
    let done = 0;
    for (const { 0: control, 1: parameter, 2: final, index } of text.matchAll(CONTROL)) {
      this.#print(text.slice(done, index));
      this.#obey(final ?? control, Number(parameter) || 0);
      done = index + control.length;
    }
    this.#print(text.slice(done));
    this.#shorten();
  }

  #print(text) {
    text.split("\n").forEach((part, index) => {
      if (index) {
        this.#lines[++this.#row] ??= "";
        this.#column = 0;
      }
      if (!part) return;
      const line = this.#lines[this.#row];
      const start = this.#column;
      this.#column += part.length;
      this.#lines[this.#row] =
        start === line.length ? line + part : line.slice(0, start).padEnd(start) + part + line.slice(this.#column);
    });
  }

  /** The movements that progress bars use. */
  #obey(code, count) {
    const line = this.#lines[this.#row];
    if (code === "\r" || code === "F") this.#column = 0;
    if (code === "\b" || code === "D") this.#column = Math.max(0, this.#column - (count || 1));
    if (code === "G") this.#column = Math.min(line.length, (count || 1) - 1);
    if (code === "A" || code === "F") this.#row = Math.max(0, this.#row - (count || 1));
    if (code === "B") this.#row = Math.min(this.#lines.length - 1, this.#row + (count || 1));
    if (code === "K") {
      const erased = [line.slice(0, this.#column), " ".repeat(this.#column) + line.slice(this.#column)];
      this.#lines[this.#row] = erased[count] ?? "";
    }
  }

  #shorten() {
    const lines = this.#lines;
    let first = lines.length - 1;
    let room = MAX_CHARACTERS - lines[first].length;
    while (first && room > 0 && lines.length - first < MAX_LINES) room -= lines[--first].length + 1;
    if (!first && room >= 0) return;
    const cut = Math.max(0, -room);
    this.#shortened = true;
    this.#lines = lines.slice(first);
    this.#lines[0] = this.#lines[0].slice(cut);
    if (this.#row <= first) this.#column = Math.max(0, this.#column - cut);
    this.#row = Math.max(0, this.#row - first);
  }
}
