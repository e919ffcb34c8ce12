"use strict";
// The scripts are joined in the order that page.py gives. They move or copy nodes that the templates escaped,
// and set text as text. Nothing is ever parsed as markup.

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const commas = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// Makes the buttons in a container one stop for the Tab key, with the arrow keys inside.
function oneTabStop(container, back = "ArrowUp", forward = "ArrowDown") {
  const keep = (stop) => all("button", container).forEach((button) => (button.tabIndex = button === stop ? 0 : -1));
  keep(one("button", container));
  container.addEventListener("focusin", ({ target }) => target.matches("button") && keep(target));
  container.onkeydown = (event) => {
    const step = { [back]: -1, [forward]: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const buttons = all("button", container).filter((button) => button.offsetParent);
    buttons[buttons.indexOf(event.target) + step]?.focus();
  };
}
