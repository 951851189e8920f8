// The keyboard, ticks and small comforts. Every page works without them.

/** Keys that were on their way when a page opened decide nothing on it. */
const settleMilliseconds = 500;

/** @type {(selector: string) => HTMLElement[]} */
const all = (selector) => [...document.querySelectorAll(selector)];

/** @type {(name: string) => HTMLInputElement[]} */
const boxes = (name) => all(`input[type=checkbox][name="${name}"]:enabled`);

function countTicks() {
  /** @type {(name: string) => number} */
  const ticked = (name) => boxes(name).filter((box) => box.checked).length;
  for (const count of all("[data-ticks]")) count.textContent = `(${ticked(count.dataset.ticks)})`;
  for (const button of all("[data-needs-ticks]")) button.disabled = ticked(button.dataset.needsTicks) === 0;
}

document.addEventListener("change", ({ target }) => {
  if (target.dataset?.tickAll) {
    for (const box of boxes(target.dataset.tickAll)) box.checked = target.checked;
  }
  // Changing a tool's terms says that the tool is meant.
  const tool = target.closest?.(".terms")?.closest("[data-row]").querySelector("[name=tool]");
  if (tool) tool.checked = true;
  countTicks();
});
window.addEventListener("pageshow", countTicks);
countTicks();

// An address keeps only the filters that are set.
for (const form of all("[data-filters]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
}

// A one-time link is spent by a POST, so that nothing which merely fetches it does.
document.querySelector("[data-submit-at-once]")?.submit();
document.querySelector(".side [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });

/** @type {HTMLButtonElement | undefined} The button that Enter presses while a reason is typed. */
let chosen;
const reason = document.querySelector("[data-decision] [name=reason]");

/** @param {HTMLButtonElement | undefined} button */
function choose(button) {
  chosen?.classList.remove("chosen");
  chosen = button;
  chosen?.classList.add("chosen");
}
reason?.addEventListener("blur", () => choose(undefined));
for (const button of all("[data-choice]")) {
  button.addEventListener("click", () => {
    reason.required = "needsReason" in button.dataset;
  });
}

/**
 * A decision's key first pages down to the buttons, so it never skips what is to be read.
 * @param {HTMLButtonElement} button
 */
function approach(button) {
  if (reason.getBoundingClientRect().top > window.innerHeight) {
    window.scrollBy(0, window.innerHeight * 0.85);
  } else if (!button.disabled) {
    reason.focus();
    button.scrollIntoView({ block: "nearest" });
    choose(button);
  }
}

/** @param {1 | -1} step */
function move(step) {
  const rows = all("[data-row]:has([data-open])");
  const at = rows.indexOf(document.activeElement.closest("[data-row]"));
  rows[Math.max(at + step, 0)]?.querySelector("[data-open]").focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target === reason && key === "Enter") {
    event.preventDefault();
    if (!event.repeat) chosen?.click();
    return;
  }
  if (target.matches("input:not([type=checkbox]), select")) {
    if (key === "Escape") target.blur();
    return;
  }
  const choice = all("[data-choice]").find((button) => button.dataset.choice === key);
  const shortcut = all("[data-key]").find((element) => element.dataset.key === key);
  if (key === "j" || key === "k") {
    move(key === "j" ? 1 : -1);
  } else if (key === "x") {
    target.closest("[data-row]")?.querySelector(".tick input")?.click();
  } else if (choice) {
    if (!event.repeat && performance.now() > settleMilliseconds) approach(choice);
  } else if (shortcut) {
    shortcut.click();
  } else {
    return;
  }
  event.preventDefault();
});
