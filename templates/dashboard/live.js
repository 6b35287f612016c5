// Keeps the page current, and sends answers. All markup comes from the server.

const POLL_MS = 1000;
/** A press this soon after the queue changed may have been meant for what stood there before. */
const SETTLE_MS = 700;

const page = /** @type {HTMLElement} */ (document.getElementById("page"));
const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
let queueChangedAt = -SETTLE_MS;
let noticeTimer = 0;

/** @param {Node} node */
const idOf = (node) => (node instanceof Element ? node.id : "");

/**
 * Edits `old` until it reads as `next`. Nodes that stay keep their scroll, their typed text and their ticks.
 * @param {Node} old
 * @param {Node} next
 */
function morph(old, next) {
  if (!(old instanceof Element && next instanceof Element)) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const spare = Array.from(old.childNodes);
  const children = Array.from(next.childNodes, (child) => {
    const at = spare.findIndex((node) => node.nodeName === child.nodeName && idOf(node) === idOf(child));
    const [kept] = at < 0 ? [] : spare.splice(at, 1);
    if (kept) morph(kept, child);
    return kept ?? child;
  });
  for (const node of spare) node.remove();
  children.forEach((child, at) => {
    if (old.childNodes[at] !== child) old.insertBefore(child, old.childNodes[at] ?? null);
  });
}

/** @param {string} path */
async function get(path) {
  const response = await fetch(path + location.search);
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

async function refresh() {
  if ((await get("/version")) === page.dataset.version) return;
  const next = new DOMParser().parseFromString(await get("/"), "text/html");
  const content = next.getElementById("page");
  if (!content) throw new Error("not the dashboard");
  const queue = () => document.getElementById("queue")?.textContent;
  const [focused, before] = [document.activeElement, queue()];
  morph(page, content);
  document.title = next.title;
  if (queue() !== before) queueChangedAt = performance.now();
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    // Focus never passes from an answered gate to another gate's button.
    const heir = focused.isConnected ? focused : document.getElementById(focused.id || "attention");
    (heir ?? document.getElementById("attention"))?.focus({ preventScroll: true });
  }
}

async function poll() {
  const lost = await refresh().then(
    () => false,
    () => true,
  );
  document.body.classList.toggle("lost", lost);
  setTimeout(poll, POLL_MS);
}

/** @param {string} words */
function say(words) {
  notice.textContent = words;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), 12_000);
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.ariaBusy) return;
  if (performance.now() - queueChangedAt < SETTLE_MS) {
    say("The queue has just changed, so nothing was sent. Read it, and press again.");
    return;
  }
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, event.submitter)) body.append(name, String(value));
  form.ariaBusy = "true";
  try {
    say(await (await fetch(form.action, { method: "POST", body })).text());
  } catch {
    say("The dashboard did not reply. See whether the gate is still open: loopx gate list");
  }
  form.ariaBusy = null;
});

// Enter on an option would press the form's first button.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
});

setTimeout(poll, POLL_MS);
