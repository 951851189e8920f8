// Keeps waiting calls current without moving anything: a call that was decided
// says so in its place, and a new one is only ever added at the end.

const refreshMilliseconds = 2500;
/** As many as can be decided together. */
const maxRows = 100;

const toast = document.getElementById("toast");

/** @type {(root: ParentNode) => Map<string, HTMLElement>} */
const waitingIn = (root) => new Map([...root.querySelectorAll("[data-call]:not(.gone)")].map((e) => [e.dataset.call, e]));

/**
 * @param {string} address
 * @returns {Promise<Response>}
 */
async function get(address) {
  const response = await fetch(address, { signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error("refused", { cause: response.status });
  return response;
}

/** @param {string[]} ids Calls on this page that may have stopped waiting. */
async function markDecided(ids) {
  if (ids.length === 0) return;
  /** @type {Record<string, string>} */
  const fates = await (await get(`/fates?${new URLSearchParams(ids.map((id) => ["call", id]))}`)).json();
  for (const [id, element] of waitingIn(document)) {
    if (!Object.hasOwn(fates, id)) continue;
    const line = element.querySelector("[data-fate]");
    Object.assign(line.style, { height: `${line.getBoundingClientRect().height}px`, overflow: "hidden" });
    line.textContent = line.title = fates[id];
    element.classList.add("gone");
    for (const control of element.querySelectorAll("input, button")) Object.assign(control, { checked: false, disabled: true });
  }
  document.dispatchEvent(new Event("change"));
}

/**
 * @param {HTMLElement} inbox
 * @returns {Promise<string>} What a reload would add.
 */
async function refreshInbox(inbox) {
  const fresh = new DOMParser().parseFromString(await (await get(location.href)).text(), "text/html");
  const [shown, waiting] = [waitingIn(inbox), waitingIn(fresh)];
  document.title = fresh.title;
  document.getElementById("total").textContent = fresh.getElementById("total").textContent;
  if (!inbox.querySelector(".rows") && waiting.size > 0) {
    inbox.replaceChildren(...fresh.getElementById("inbox").children);
    document.dispatchEvent(new Event("change"));
    return "";
  }
  // Only the end of a plain list has nothing below it to move.
  const canGrow = inbox.dataset.live === "list" && !document.querySelector(".pages");
  let unshown = 0;
  for (const [id, row] of waiting) {
    if (shown.has(id)) {
      shown.get(id).querySelector("[data-fresh]").textContent = row.querySelector("[data-fresh]").textContent;
    } else if (canGrow && inbox.querySelectorAll("[data-call]").length < maxRows) {
      inbox.querySelector(".rows").append(row);
    } else {
      unshown++;
    }
  }
  await markDecided([...shown.keys()].filter((id) => !waiting.has(id)));
  return unshown > 0 ? `Reload to see ${unshown} more.` : "";
}

async function refresh() {
  const inbox = document.querySelector("[data-live]");
  try {
    let news = "";
    if (inbox) news = await refreshInbox(inbox);
    else await markDecided([...waitingIn(document).keys()]);
    if (toast.textContent !== news) toast.textContent = news;
  } catch (error) {
    if (error.cause === 401) {
      toast.textContent = "Your session has ended. Reload to sign in again.";
      return;
    }
    toast.textContent = "This page may be out of date. Trying again…";
  }
  if (inbox || waitingIn(document).size > 0) setTimeout(refresh, refreshMilliseconds);
}
setTimeout(refresh, refreshMilliseconds);

/** Counts down from the server's seconds, so the browser's clock need not be right. */
function countDown() {
  for (const time of document.querySelectorAll("[data-left]")) {
    time.dataset.ends ??= Date.now() + 1000 * Number(time.dataset.left);
    const seconds = Math.max(Math.round((Number(time.dataset.ends) - Date.now()) / 1000), 0);
    const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
    if (hours >= 24) continue;
    time.textContent = `${hours ? `${hours}h` : ""}${minutes ? `${minutes}m` : ""}${seconds < 60 ? `${seconds}s` : ""} left`;
    time.classList.toggle("soon", seconds < 300);
  }
}
countDown();
setInterval(countDown, 1000);
