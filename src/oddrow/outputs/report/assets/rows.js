// The listed rows, and how they are searched and compared.

// Beside its element, a row has what listing.py wrote for it:
//   key            the same for rows with equal cells, which share their verdict
//   tags           of the overview's lines that it belongs to
//   earlier        the verdict on it that the run was given, if any
//   cells, whole   every cell, and whether they are all there and uncut
//   shown          by place, the cells with invisible characters, spelled out
//   guarded        the places of cells that a spreadsheet would run
//   blame, counts  by place, the odd cells, and the flagged rows that hold the same value
//   place, reason  for the verdict file
function readRow(tr) {
  const row = { tr, flagged: tr.classList.contains("flagged"), ...JSON.parse(tr.dataset.row) };
  const said = all(".brief, .reason, ins", tr).map((node) => node.textContent);
  row.values = [tr.cells[1].textContent, ...row.cells].map(plain);
  row.text = [...row.values, ...[...Object.values(row.shown), ...said].map(plain)].join("\n");
  return row;
}

// In lower case, and without thousands marks, so that a number is found as a reason shows it or as it was written.
const plain = (text) => text.trim().toLowerCase().replace(/(\d),(?=\d{3}(?!\d))/g, "$1");
// 40.5 is 40.50, but 007 is not 7.
const isSame = (value, wanted) =>
  value === wanted || (value !== "" && (value + wanted).includes(".") && Number(value) === Number(wanted));

// The rows that hold every word. `exact` are those in which the search is a whole cell, or each word is.
function search(rows, query) {
  const words = plain(query).split(/\s+/).filter(Boolean);
  const has = (row, wanted) => row.values.some((value) => isSame(value, wanted));
  const found = rows.filter((row) => words.every((word) => row.text.includes(word) || has(row, word)));
  const isExact = (row) => has(row, plain(query)) || words.every((word) => has(row, word));
  const exact = new Set(words.length ? found.filter(isExact) : []);
  return { exact, found: [...exact, ...found.filter((row) => !exact.has(row))] };
}

const collator = new Intl.Collator(undefined, { numeric: true });

function sortKey(cell) {
  const text = cell.textContent.trim();
  return cell.dataset.key ? Number(cell.dataset.key) : text && isFinite(text) ? Number(text) : text;
}

// Flagged rows come first. Numbers come before text, and blanks last, in either direction.
function sorted(rows, column, direction) {
  const keys = new Map(rows.map((row) => [row, sortKey(row.tr.cells[column])]));
  const kind = (key) => (typeof key === "number" ? 0 : key ? 1 : 2);
  const compare = (a, b) => kind(a) - kind(b) || direction * (typeof a === "number" ? a - b : collator.compare(a, b));
  return [...rows].sort((a, b) => b.flagged - a.flagged || compare(keys.get(a), keys.get(b)));
}
