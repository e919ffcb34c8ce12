"use strict";
// Everything here moves or copies nodes that the template escaped. No text is ever parsed as markup.

const ROWS_AT_A_TIME = 100;
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const collator = new Intl.Collator(undefined, { numeric: true });

function sortKey(cell) {
  const text = cell.textContent.trim();
  return cell.dataset.key ? Number(cell.dataset.key) : text && isFinite(text) ? Number(text) : text;
}

// Numbers come before text, and blanks last, in either direction.
function compare(a, b, direction) {
  const group = (key) => (typeof key === "number" ? 0 : key ? 1 : 2);
  return group(a) - group(b) || direction * (typeof a === "number" ? a - b : collator.compare(a, b));
}

const flagged = (rows) => rows.filter((row) => !row.classList.contains("spared")).length;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function start() {
  const body = one("#rows tbody");
  const headings = all("#rows th");
  const what = one("#rows th.what").cellIndex;
  const aside = one("aside");
  const byRank = [...body.rows].sort((a, b) => a.dataset.rank - b.dataset.rank);
  const searchable = (row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
  const texts = new Map(byRank.map((row) => [row, searchable(row)]));
  let ordered = byRank;
  const everything = { accepts: () => true, total: one("#rows").dataset.rows };
  let filter = everything;
  let chosen = null;
  let limit = ROWS_AT_A_TIME;

  // A cell, with a way to the other rows that hold the same: one customer, say, or one product.
  function described({ cellIndex, textContent, className, dataset }) {
    const description = element("dd", textContent, className);
    const accepts = (row) => row.cells[cellIndex].textContent === textContent;
    const count = dataset.key || !textContent ? 0 : flagged(byRank.filter(accepts));
    if (count > 1) {
      const label = `${headings[cellIndex].textContent} is ${textContent}`;
      const link = description.appendChild(element("button", `${count} flagged`));
      link.title = "List the rows on this page that hold the same";
      link.onclick = () => apply({ accepts, label });
    }
    return description;
  }

  function choose(row) {
    chosen?.removeAttribute("aria-current");
    chosen = row;
    aside.hidden = !row;
    if (!row) return;
    row.setAttribute("aria-current", "true");
    one("#detail").replaceChildren(row.querySelector("template").content.cloneNode(true));
    const pairs = [...row.cells].slice(what + 1).flatMap((cell) => [
      element("dt", headings[cell.cellIndex].textContent),
      described(cell),
    ]);
    one("#cells").replaceChildren(...pairs);
  }

  function show() {
    const words = one("#search").value.toLowerCase().split(/\s+/);
    const accepted = ordered.filter(filter.accepts);
    const matches = accepted.filter((row) => words.every((word) => texts.get(row).includes(word)));
    body.replaceChildren(...matches.slice(0, limit));
    one("#more").hidden = matches.length <= limit;

    const spared = matches.length - flagged(matches);
    const absent = filter.total && filter.total - flagged(accepted);
    one("#status").textContent = [
      `${flagged(matches).toLocaleString("en")} flagged`,
      spared && `${spared} not flagged`,
      absent && `${absent.toLocaleString("en")} more are not on this page`,
    ].filter(Boolean).join(", ");
    return matches;
  }

  function restart() {
    limit = ROWS_AT_A_TIME;
    one(".grid").scrollTop = 0;
    choose(show()[0]);
  }

  function apply(wanted) {
    filter = wanted;
    for (const button of all(".cause")) button.setAttribute("aria-pressed", button === filter.button);
    one("#clear").hidden = filter === everything;
    one("#clear").textContent = filter.label;
    aside.classList.remove("open");
    restart();
    one("#rows").scrollIntoView({ block: "nearest" });
  }

  function sort(heading, direction) {
    for (const each of headings) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const keys = new Map(byRank.map((row) => [row, sortKey(row.cells[heading.cellIndex])]));
    ordered = [...byRank].sort((a, b) => compare(keys.get(a), keys.get(b), direction));
    restart();
  }

  function open(row) {
    if (!row) return;
    choose(row);
    aside.classList.add("open");
    row.focus({ preventScroll: true });
    row.cells[0].scrollIntoView({ block: "nearest" });
  }

  for (const button of all(".cause")) {
    const accepts = (row) => row.dataset.cause === button.dataset.cause;
    const cause = { accepts, button, label: button.querySelector(".name").textContent, total: button.dataset.rows };
    button.onclick = () => apply(filter === cause ? everything : cause);
  }
  for (const heading of headings) {
    heading.onclick = () => sort(heading, heading.getAttribute("aria-sort") === "ascending" ? -1 : 1);
  }
  one("#clear").onclick = () => apply(everything);
  one("#search").oninput = restart;
  one("#close").onclick = () => aside.classList.remove("open");
  one("#more").onclick = () => {
    limit += ROWS_AT_A_TIME;
    show();
  };
  body.onclick = (event) => open(event.target.closest("tr"));
  body.onkeydown = (event) => {
    const row = event.target;
    const moves = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling, Enter: row };
    if (!(event.key in moves)) return;
    event.preventDefault();
    open(moves[event.key]);
  };
  sort(headings[what - 1], -1);
  body.classList.add("listed");
}

if (one("#rows")) start();
