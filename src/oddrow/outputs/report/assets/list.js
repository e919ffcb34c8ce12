// The list: which rows it holds, in what order, and which of them is chosen.

const ROWS_AT_A_TIME = 100;

class List {
  body = one("#rows tbody");
  rows = [...this.body.rows].map(readRow);
  // A scope has the rows that it `accepts`, and the `total` that the whole table has of them.
  everything = { accepts: (row) => row.tr.matches(".flagged, .next"), total: Number(one("#rows").dataset.rows) };
  scope = this.everything;
  listed = [];
  chosen = null;
  onchoose = () => {};
  onlist = () => {};
  #marks;
  #ordered = this.rows;
  #limit = ROWS_AT_A_TIME;

  constructor(marks) {
    this.#marks = marks;
    const headings = all("#rows th");
    const largestFirst = (heading) => heading.matches(".stake, .score, .what + th");
    for (const heading of headings) {
      heading.onclick = () => {
        const now = heading.getAttribute("aria-sort");
        this.#sort(heading, now ? now === "ascending" : largestFirst(heading));
        this.restart();
      };
    }
    this.#sort(one("#rows th.stake") ?? one("#rows th.score"), true);
    oneTabStop(one("#rows thead"), "ArrowLeft", "ArrowRight");
    one("#search").value = history.state?.search ?? "";
    one("#search").oninput = one("#state").oninput = () => this.restart();
    one("#search").onchange = ({ target }) => history.replaceState({ search: target.value }, "");
    one("#more").onclick = () => this.#reveal(this.#limit);
    for (const row of this.rows) row.tr.tabIndex = -1;
  }

  get isNarrowed() {
    return this.scope !== this.everything || one("#search").value.trim() !== "";
  }

  narrow(scope) {
    this.scope = scope;
    this.restart();
  }

  restart() {
    this.#limit = ROWS_AT_A_TIME;
    one(".grid").scrollTop = 0;
    this.refresh();
    this.choose(this.listed[0]);
  }

  refresh() {
    const [query, state] = [one("#search").value, one("#state").value];
    // A search also finds the rows that are on the page only for a set of repeats or an entity.
    const inScope = this.#ordered.filter(query.trim() && this.scope === this.everything ? () => true : this.scope.accepts);
    const wanted = inScope.filter((row) => state === "all" || this.#marks.verdict(row) === state);
    const { found, exact } = search(wanted, query);
    this.listed = found;
    for (const row of found) row.tr.classList.toggle("exact", exact.has(row));
    this.body.replaceChildren(...found.map((row) => row.tr));
    this.#reveal(0);
    this.body.classList.add("listed");
    one("#status").textContent = this.#status(inScope, exact.size);
    this.onlist();
  }

  choose(row) {
    this.chosen?.tr.removeAttribute("aria-current");
    if (this.chosen) this.chosen.tr.tabIndex = -1;
    this.chosen = row;
    if (row) {
      row.tr.setAttribute("aria-current", "true");
      row.tr.tabIndex = 0;
      this.#reveal(this.listed.indexOf(row));
    }
    this.onchoose(row);
  }

  // Brings the chosen row into view, without scrolling sideways.
  focus() {
    if (!this.chosen) return one(".grid").focus({ preventScroll: true });
    const left = one(".grid").scrollLeft;
    this.chosen.tr.focus({ preventScroll: true });
    this.chosen.tr.scrollIntoView({ block: "nearest" });
    one(".grid").scrollLeft = left;
  }

  move(steps) {
    const place = Math.max(0, Math.min(this.listed.indexOf(this.chosen) + steps, this.listed.length - 1));
    this.choose(this.listed[place]);
    this.focus();
  }

  // The rows beyond the limit stay in the document, so that they are printed.
  #reveal(place) {
    while (this.#limit <= place) this.#limit += ROWS_AT_A_TIME;
    this.listed.forEach((row, at) => row.tr.classList.toggle("beyond", at >= this.#limit));
    one("#more").hidden = this.listed.length <= this.#limit;
  }

  #sort(heading, descending) {
    for (const each of all("#rows th")) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    this.#ordered = sorted(this.rows, heading.cellIndex, descending ? -1 : 1);
  }

  #status(inScope, exact) {
    const flagged = this.listed.filter((row) => row.flagged).length;
    const others = this.listed.length - flagged;
    const absent = this.scope.total - inScope.filter((row) => row.flagged || this.scope.unflaggedToo).length;
    const listed = !others
      ? counted(flagged, "flagged row")
      : this.isNarrowed || !flagged
        ? `${counted(this.listed.length, "row")}, ${flagged ? commas(flagged) : "none"} of them flagged`
        : `${counted(flagged, "flagged row")}, then the ${commas(others)} next highest, which were not flagged`;
    const missed = one("#search").value.trim() ? "not searched, being off this page" : "not on this page";
    return [
      listed,
      exact && `${commas(exact)} with an exact match first`,
      absent > 0 && `${commas(absent)} more ${absent === 1 ? "is" : "are"} ${missed}`,
    ].filter(Boolean).join("; ");
  }
}
