// Forms are sent in the background, one at a time, and the page is patched to match the answer.
// So focus, scrolling and half-typed text survive, and the server alone decides what is shown.

const POLL_MILLISECONDS = 250;
const OURS = ["open", "data-trend", "data-change"]; // attributes that the server does not know of
const waiting = new Map(); // each form that is yet to be sent, with the button that sent it
let sending = null;
let poll = null;
let showsRefusal = false;

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "get") return;
  event.preventDefault();
  if (form === sending && !("auto" in form.dataset)) return;
  waiting.set(form, event.submitter);
  sendAll();
});

document.addEventListener("change", ({ target }) => {
  if (target.name && target.form && "auto" in target.form.dataset) target.form.requestSubmit();
});

// A link waits for what was just typed to be saved.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([download], [target])");
  if (!link || !sending) return;
  event.preventDefault();
  document.addEventListener("settled", () => showsRefusal || location.assign(link.href), { once: true });
});

async function sendAll() {
  if (sending) return;
  poll?.abort();
  let isPartial = false;
  for (const [form, button] of waiting) {
    waiting.delete(form);
    if (!form.isConnected) continue;
    sending = form;
    isPartial = (await send(form, button)) || isPartial;
  }
  sending = null;
  document.dispatchEvent(new Event("settled"));
  follow(isPartial && !showsRefusal);
}

async function send(form, button) {
  const address = new URL(location.href);
  const isPartial = "only" in form.dataset;
  if (isPartial) address.searchParams.set("only", form.dataset.only);
  const body = new FormData(form, button?.isConnected ? button : null);
  const saved = document.getElementById("saved");
  const changesSpec = "auto" in form.dataset && body.has("seen");
  saved.textContent = button?.dataset.busy ?? (changesSpec ? "Saving…" : "");
  form.setAttribute("aria-busy", "true");
  const answer = await load(address, { method: "POST", body });
  form.removeAttribute("aria-busy");
  showsRefusal = !answer?.ok;
  saved.textContent = changesSpec ? (showsRefusal ? "Not saved" : "Saved") : "";
  if (!answer?.page) return false;
  const wasFocused = document.activeElement;
  patch(answer.page, isPartial ? "[data-part], #faults" : "#screen");
  if (answer.status === 409) for (const each of document.forms) each.reset();
  else if (answer.ok && "resets" in form.dataset) form.reset();
  const fault = showsRefusal && document.querySelector("#faults [role=alert], [aria-invalid], .faults");
  if (fault) fault.scrollIntoView({ block: "center" });
  if (!("auto" in form.dataset) || !wasFocused.isConnected) {
    const next = document.querySelector(showsRefusal ? "[aria-invalid]" : "[data-focus]");
    (next ?? (wasFocused.isConnected ? wasFocused : document.getElementById("main"))).focus({ preventScroll: !next });
  }
  return isPartial;
}

// While work is pending the page asks again. After a refusal only the results change, so that its message stays.
async function follow(atOnce = false) {
  const { signal } = (poll = new AbortController());
  while (atOnce || document.querySelector("[data-pending]")) {
    atOnce = false;
    await new Promise((done) => setTimeout(done, POLL_MILLISECONDS));
    const answer = signal.aborted ? null : await load(location.href, { signal });
    if (!answer?.page || signal.aborted) return;
    patch(answer.page, showsRefusal ? "[data-live]" : "#screen");
  }
}

// Nothing if the workbench has gone; no page if the answer is another screen, to which the browser then goes.
async function load(address, options) {
  try {
    const response = await fetch(address, options);
    if (response.status === 403) throw new Error("the token has changed");
    const text = await response.text();
    const reached = new URL(response.url);
    reached.searchParams.delete("only");
    document.getElementById("stopped").hidden = true;
    if (reached.pathname !== location.pathname) {
      document.body.dataset.leaving = "";
      location.assign(reached);
      return { ok: true };
    }
    if (reached.search !== location.search) history.replaceState(null, "", reached);
    return { ok: response.ok, status: response.status, page: new DOMParser().parseFromString(text, "text/html") };
  } catch {
    if (options.signal?.aborted) return null;
    document.getElementById("stopped").hidden = false;
    scrollTo(0, 0);
    return null;
  }
}

function patch(page, selector) {
  const counts = [...document.querySelectorAll("[data-count]")].map((each) => [each, each.dataset.count]);
  const parts = [...page.querySelectorAll(selector)].map((fresh) => [document.getElementById(fresh.id), fresh]);
  const isWhole = parts.length && parts.every(([shown]) => shown);
  for (const [shown, fresh] of isWhole ? parts : [[document, page].map((each) => each.getElementById("screen"))]) {
    morph(shown, fresh);
  }
  if (counts.some(([each, before]) => each.dataset.count !== before)) showChanges(counts);
}

// Beside each count of people at risk, which way the last choice moved it.
function showChanges(counts) {
  for (const [each, before] of counts) {
    const change = each.dataset.count - before;
    each.dataset.trend = change < 0 ? "down" : change > 0 ? "up" : "";
    each.dataset.change = Math.abs(change).toLocaleString("en-GB");
  }
}

function morph(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.isEqualNode(fresh)) return;
  const stated = statedValue(shown);
  for (const { name } of [...shown.attributes]) {
    if (!fresh.hasAttribute(name) && !OURS.includes(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  let next = shown.firstChild;
  for (const child of [...fresh.childNodes]) {
    let match = next;
    while (match && !isSame(match, child)) match = child.nodeType === Node.ELEMENT_NODE ? match.nextSibling : null;
    if (!match) {
      shown.insertBefore(child, next);
      continue;
    }
    while (next !== match) next = removed(next);
    morph(match, child);
    next = match.nextSibling;
  }
  while (next) next = removed(next);
  if (statedValue(shown) !== stated && !isInUse(shown)) showStatedValue(shown);
}

function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function isSame(one, other) {
  if (one.nodeName !== other.nodeName) return false;
  return one.nodeType !== Node.ELEMENT_NODE || identity(one) === identity(other);
}

function identity(element) {
  if (element.nodeName === "FORM") return [...element.querySelectorAll("[name=do], [name=place]")].map((each) => each.value).join();
  const first = element.matches("div, p, section") ? element.classList[0] : "";
  return [element.id, element.getAttribute("name"), element.getAttribute("type"), element.id ? "" : first].join();
}

// What the server last said a control holds, as against what the user has since made of it.
function statedValue(control) {
  if (control.nodeName === "SELECT") return [...control.options].find((each) => each.defaultSelected)?.value;
  return ["checkbox", "radio"].includes(control.type) ? control.defaultChecked : control.defaultValue;
}

function showStatedValue(control) {
  if (["checkbox", "radio"].includes(control.type)) control.checked = control.defaultChecked;
  else control.value = statedValue(control) ?? control.options?.[0]?.value ?? "";
}

function isInUse(control) {
  return waiting.has(control.form) || (control === document.activeElement && control.matches(":active, [type=text], textarea"));
}

follow();
