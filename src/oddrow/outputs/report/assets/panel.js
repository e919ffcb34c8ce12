// The panel for the chosen row: its mark, its findings and all its cells.

class Panel {
  aside = one("aside");
  #narrow = matchMedia("(max-width: 64rem)");
  #open = !this.#narrow.matches;
  #row = null;
  #atLeast = one("#rows").dataset.counted === one("#rows").dataset.rows ? "" : "at least ";
  #labels;
  #marks;
  // Is given the scope of the rows that share a value with the chosen one.
  onvalue = () => {};

  constructor(labels, marks) {
    this.#labels = labels;
    this.#marks = marks;
  }

  get covers() {
    return this.#narrow.matches;
  }

  set open(open) {
    this.#open = open;
    this.aside.hidden = !(open && this.#row);
  }

  show(row) {
    this.#row = row;
    this.open = this.#open;
    if (!row) return;
    const detail = one(".detail", row.tr).cloneNode(true);
    one("#title").replaceChildren(one("header", detail));
    one("#detail").replaceChildren(...detail.childNodes);
    one("#cells").replaceChildren(...row.cells.flatMap((_, place) => this.#cell(row, place)));
    oneTabStop(one("#cells"));
    this.aside.classList.toggle("spared", !row.flagged);
    this.aside.scrollTop = 0;
    this.showMark();
  }

  showMark() {
    const row = this.#row;
    if (!row) return;
    const { verdict, note } = this.#marks.own(row);
    for (const button of all("[data-verdict]", this.aside)) {
      button.setAttribute("aria-pressed", button.dataset.verdict === this.#marks.verdict(row));
    }
    for (const control of all(".marking > *", this.aside)) control.disabled = !row.whole;
    if (one("#note").value !== note) one("#note").value = note;
    one("#caveat").textContent = !row.whole
      ? "This row is too long to mark here. Write the rows with -o, and mark it there."
      : verdict && row.earlier && verdict !== row.earlier
        ? `An earlier verdict says ${row.earlier}. If that is in a file, clear it there, since files may not disagree.`
        : "";
  }

  // A cell, with a way to the other rows that hold the same: one customer, say, or one product.
  #cell(row, place) {
    const [name, text, total] = [this.#labels[place], row.shown[place] ?? row.cells[place], row.counts[place]];
    const description = element("dd", "", row.blame[place]);
    if (total) {
      const accepts = (other) => other.flagged && other.cells[place] === row.cells[place];
      const link = description.appendChild(element("button", `${this.#atLeast}${commas(total)} flagged`));
      link.title = "List the flagged rows that hold the same";
      link.onclick = () => this.onvalue({ accepts, total, label: [element("b", name), " is ", element("bdi", text)] });
    }
    description.append(element("bdi", text));
    return [element("dt", name), description];
  }
}
