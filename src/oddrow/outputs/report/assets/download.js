// The verdict file: the marked rows as CSV, in the form that --verdicts reads.

const quoted = (text) => (/[",;|\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
// An apostrophe keeps a spreadsheet from running a cell as a formula. Reading the file takes it off again.
const guard = (cells, places) => cells.map((cell, place) => (places.includes(place) ? `'${cell}` : cell));
const guardText = (text) => text.replace(/^(?=\s*[=+@-])/, "'");

function verdictFile(page, rows, marks) {
  const header = [...guard(page.names, page.guarded), "oddrow_place", "oddrow_reason", "oddrow_verdict", "oddrow_note"];
  const lines = rows.map((row) => {
    const { verdict, note } = marks.own(row);
    return [...guard(row.cells, row.guarded), row.place, guardText(row.reason), verdict, guardText(note)];
  });
  // Without the byte order mark, Excel would not read it as UTF-8.
  return "\ufeff" + [header, ...lines].map((line) => line.map(quoted).join(",") + "\r\n").join("");
}

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
