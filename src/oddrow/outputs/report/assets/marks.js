// The reader's verdicts and notes. The browser keeps one item for each marked row, under the table's
// fingerprint and the row's key, so it holds no cell, and two open pages never write over each other's rows.

class Marks {
  #prefix;
  #marks = new Map();
  #history = [];
  saved = true;
  onchange = () => {};

  constructor(table) {
    this.#prefix = `oddrow:${table}:`;
    this.#stored(() => Object.keys(localStorage).forEach((item) => this.#load(item)));
    addEventListener("storage", ({ key }) => key && this.#load(key) && this.onchange());
    addEventListener("beforeunload", (event) => !this.saved && this.#marks.size && event.preventDefault());
  }

  // What the reader gave on a page of this table.
  own = (row) => ({ verdict: "", note: "", ...this.#marks.get(row.key) });
  verdict = (row) => this.own(row).verdict || row.earlier;

  get canUndo() {
    return this.#history.length > 0;
  }

  // One step to undo. Changes in a row with the same `run`, such as the keys that type a note, are one step.
  set(rows, change, run = null) {
    const before = rows.map((row) => [row, this.own(row)]);
    if (!run || this.#history.at(-1)?.run !== run) this.#history.push({ run, before });
    for (const [row, mark] of before) this.#put(row, { ...mark, ...change });
    this.onchange();
  }

  // Gives the rows that changed.
  undo() {
    const before = this.#history.pop()?.before ?? [];
    for (const [row, mark] of before) this.#put(row, mark);
    this.onchange();
    return before.map(([row]) => row);
  }

  #put({ key }, mark) {
    const empty = !mark.verdict && !mark.note;
    if (empty) this.#marks.delete(key);
    else this.#marks.set(key, mark);
    const item = this.#prefix + key;
    this.#stored(() => (empty ? localStorage.removeItem(item) : localStorage.setItem(item, JSON.stringify(mark))));
  }

  #load(item) {
    if (!item.startsWith(this.#prefix)) return false;
    const [key, mark] = [item.slice(this.#prefix.length), JSON.parse(localStorage.getItem(item))];
    if (mark) this.#marks.set(key, mark);
    else this.#marks.delete(key);
    return true;
  }

  // Storage can be switched off, or full. The marks then last as long as the page is open.
  #stored(use) {
    try {
      use();
    } catch {
      this.saved = false;
    }
  }
}
