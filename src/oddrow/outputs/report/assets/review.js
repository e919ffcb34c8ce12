// The review itself: what each button and key does, and how far the reader has come.

function review() {
  const page = JSON.parse(one("#rows").dataset.page);
  const marks = new Marks(page.table);
  const list = new List(marks);
  const panel = new Panel(page.labels, marks);
  const hasMark = (row) => marks.own(row).verdict || marks.own(row).note;
  const markable = (rows) => rows.filter((row) => row.whole);

  const scopes = new Map(
    all(".choice").map((button) => {
      const { tag, rows } = button.dataset;
      const label = [...one(".name", button).cloneNode(true).childNodes];
      label[0].hidden = false;
      if (button.closest("#repeats")) label.unshift("repeats of ");
      const accepts = (row) => row.tags.includes(tag);
      const unflaggedToo = Boolean(button.closest(".across"));
      return [tag, { accepts, button, label, unflaggedToo, total: Number(rows), rows: list.rows.filter(accepts) }];
    }),
  );

  let fading;
  function say(words) {
    one("#said").textContent = words;
    clearTimeout(fading);
    fading = setTimeout(() => (one("#said").textContent = ""), 5000);
  }

  function showMarks() {
    for (const row of list.rows) {
      const [verdict, { note }] = [marks.verdict(row), marks.own(row)];
      if (row.drawn === `${verdict} ${note}`) continue;
      row.drawn = `${verdict} ${note}`;
      row.tr.cells[0].replaceChildren(element("span", verdict, verdict), element("bdi", note, "note"));
    }
    for (const { button, rows } of scopes.values()) {
      const done = rows.filter(marks.verdict).length;
      one(".done", button).textContent = !done ? "" : done < button.dataset.rows ? `${commas(done)} marked` : "all marked";
    }
    // The rows to get through are the flagged ones, and any others that the reader took up.
    const due = list.rows.filter((row) => row.flagged || marks.verdict(row));
    const [real, fine] = ["real", "fine"].map((word) => due.filter((row) => marks.verdict(row) === word).length);
    one("#meter .real").style.width = `${(100 * real) / (due.length || 1)}%`;
    one("#meter .fine").style.width = `${(100 * fine) / (due.length || 1)}%`;
    const tally = real + fine ? `: ${commas(real)} real, ${commas(fine)} fine` : "";
    one("#progress").textContent = `${commas(real + fine)} of ${commas(due.length)} marked${tally}`;
    one("#undo").disabled = !marks.canUndo;
    one("#download").disabled = !list.rows.some(hasMark);
    one("#unsaved").hidden = marks.saved;
    panel.showMark();
    showScope();
  }

  function showScope() {
    const rows = markable(list.listed);
    for (const { button } of scopes.values()) button.setAttribute("aria-pressed", button === list.scope.button);
    one("#clear").hidden = list.scope === list.everything;
    one("#clear").replaceChildren(...(list.scope.label ?? []));
    one("#bulk").hidden = !list.isNarrowed || !rows.length;
    one("#bulk span").textContent = rows.length === 1 ? "Mark it" : `Mark these ${commas(rows.length)}`;
    for (const button of all("#bulk button")) {
      button.setAttribute("aria-pressed", rows.every((row) => marks.verdict(row) === button.dataset.verdict));
    }
    if (document.activeElement !== one("#bulk input")) one("#bulk input").value = "";
  }

  // Where only unmarked rows are listed, a mark takes its row off the list, and the next moves up.
  function relist(place) {
    if (one("#state").value === "all") return false;
    list.refresh();
    list.choose(list.listed[Math.min(place, list.listed.length - 1)]);
    return true;
  }

  function markRow(verdict) {
    const row = list.chosen;
    if (!row?.whole) return;
    const place = list.listed.indexOf(row);
    marks.set([row], { verdict });
    say(verdict ? `Marked ${row.place} ${verdict}` : `Unmarked ${row.place}`);
    relist(place);
    if (verdict && list.chosen === row) list.move(1);
    else list.focus();
  }

  // Rows that were marked one by one are the exceptions, so they keep their marks while any row has none.
  function markRows(members, verdict) {
    const rows = markable(members);
    const open = rows.filter((row) => !marks.verdict(row));
    const changed = verdict && open.length ? open : rows;
    if (!changed.length) return;
    const place = list.listed.indexOf(list.chosen);
    marks.set(changed, { verdict });
    const kept = rows.length - changed.length;
    const done = `${verdict ? "Marked" : "Unmarked"} ${counted(changed.length, "row")} ${verdict}`.trim();
    say(kept ? `${done}; ${commas(kept)} had a mark and kept it` : done);
    const focused = list.body.contains(document.activeElement);
    if (relist(Math.max(place, 0)) && focused) list.focus();
  }

  // The rows that are listed, once the reader has narrowed them down. Until then, the chosen row's group.
  function group() {
    if (list.isNarrowed) return list.listed;
    return list.chosen ? (scopes.get(list.chosen.tags.find((tag) => tag[0] === "g"))?.rows ?? [list.chosen]) : [];
  }

  function undo() {
    const rows = marks.undo();
    if (!rows.length) return;
    say(`Undid the last change, on ${rows.length === 1 ? rows[0].place : counted(rows.length, "row")}`);
    relist(0);
    if (list.listed.includes(rows[0])) list.choose(rows[0]);
    list.focus();
  }

  function narrow(scope) {
    if (panel.covers) panel.open = false;
    list.narrow(scope);
    list.focus();
    one("#rows").scrollIntoView({ block: panel.covers ? "start" : "nearest" });
  }

  function enter(control) {
    if (!list.chosen) return;
    panel.open = true;
    control.focus({ preventScroll: true });
  }

  function close() {
    panel.open = false;
    list.focus();
  }

  // Each stay in a note's box is one step to undo. `pick` gives the rows that the note is for.
  function takeNotes(box, pick) {
    let rows;
    box.onfocus = () => (rows = markable(pick()));
    box.oninput = () => marks.set(rows, { note: box.value }, rows);
  }

  function onKey(event) {
    const { key, target } = event;
    if (event.defaultPrevented || event.isComposing || event.altKey) return;
    if (target.matches("input, #values select")) {
      if (target.matches("input") && (key === "Enter" || key === "Escape")) {
        if (key === "Enter" || target !== one("#search")) event.preventDefault();
        list.focus();
      }
      return;
    }
    const line = scopes.get(target.dataset.tag);
    // Caps Lock must not turn the mark for one row into one for its group.
    const mark = (verdict) => (line || event.shiftKey ? markRows(line?.rows ?? group(), verdict) : markRow(verdict));
    const anywhere = {
      r: () => mark("real"), f: () => mark("fine"), x: () => mark(""), u: undo, escape: close,
      n: () => enter(one("#note")), "/": () => one("#search").focus(), j: () => list.move(1), k: () => list.move(-1),
    };
    const inList = {
      arrowdown: anywhere.j, arrowup: anywhere.k, pagedown: () => list.move(10), pageup: () => list.move(-10),
      home: () => list.move(-Infinity), end: () => list.move(Infinity), enter: () => enter(panel.aside),
    };
    const keys = event.ctrlKey || event.metaKey ? { z: undo } : { ...anywhere, ...(target.matches("tr") && inList) };
    const act = keys[key.toLowerCase()];
    if (!act) return;
    event.preventDefault();
    act();
  }

  for (const scope of scopes.values()) {
    scope.button.onclick = () => narrow(list.scope === scope ? list.everything : scope);
  }
  for (const choices of all(".choices")) oneTabStop(choices);
  for (const button of all(".unfold")) {
    button.onclick = () => {
      const folded = all(".folded", button.parentNode);
      for (const each of folded) each.classList.remove("folded");
      folded[0].focus();
      button.remove();
    };
  }
  one("#values select")?.addEventListener("input", ({ target }) => {
    all("#values .column").forEach((column, place) => (column.hidden = place !== target.selectedIndex));
  });
  for (const button of all("[data-verdict]")) {
    // A second click takes the mark off again.
    const verdict = () => (button.getAttribute("aria-pressed") === "true" ? "" : button.dataset.verdict);
    button.onclick = () => (button.closest("#bulk") ? markRows(list.listed, verdict()) : markRow(verdict()));
  }
  takeNotes(one("#note"), () => [list.chosen]);
  takeNotes(one("#bulk input"), () => {
    const without = list.listed.filter((row) => !marks.own(row).note);
    return without.length ? without : list.listed;
  });
  list.body.onclick = (event) => {
    panel.open = true;
    list.choose(list.rows.find((row) => row.tr.contains(event.target)) ?? list.chosen);
    list.focus();
  };
  one("#clear").onclick = () => narrow(list.everything);
  one("#close").onclick = close;
  one("#undo").onclick = undo;
  one("#download").onclick = () => {
    const rows = list.rows.filter((row) => row.whole && hasMark(row));
    download(page.file, verdictFile(page, rows, marks));
    say(`${page.file} has ${counted(rows.length, "row")}`);
  };
  document.onkeydown = onKey;
  panel.onvalue = narrow;
  list.onchoose = (row) => panel.show(row);
  list.onlist = showScope;
  marks.onchange = showMarks;
  list.restart();
  showMarks();
}

if (one("#rows")) review();
