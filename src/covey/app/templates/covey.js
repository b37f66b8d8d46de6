{% include "draw.js" %}

// The server renders every page. This sends forms, one after another, and brings the page up to date in place.
const app = () => document.getElementById("app");
const about = () => new URLSearchParams({ work: app().dataset.work, result: app().dataset.result });
const isEdited = (input) => input.value !== input.defaultValue;
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
let queue = Promise.resolve(), waiting = 0, loads = 0, uploading = new AbortController();
let behind = null; // the address to load once the queue is empty
let refusal = null; // a control and its error, for which the rest of the queue is dropped

// Keeping the nodes keeps the focus, the open folds, and a click that has begun.
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id || old.dataset?.kept !== fresh.dataset?.kept) {
    return old.replaceWith(fresh);
  }
  if (!old.attributes) return (old.nodeValue = fresh.nodeValue);
  if (old.dataset.kept || old.id === "progress") return;
  const isTyped = old === browsed || ([document.activeElement, refusal?.[0]].includes(old) && old.matches("input, textarea"));
  const value = fresh.value;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    fresh.hasAttribute(name) ? old.setAttribute(name, fresh.getAttribute(name)) : old.removeAttribute(name);
  }
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  before.forEach((node, at) => (after[at] ? morph(node, after[at]) : node.remove()));
  old.append(...after.slice(before.length));
  if (old.matches("select, textarea, input") && !isTyped && !old.closest(".drop")) old.value = value;
}

async function load(address, focused = document.activeElement.id, isNew = true) {
  const turn = ++loads, answer = await fetch(address), text = await answer.text();
  if (turn !== loads || (address === behind && waiting > 1)) return;
  if (address === behind) behind = null;
  if (!answer.ok) return complain(document.querySelector("main h1"), JSON.parse(text).error);
  const page = new DOMParser().parseFromString(text, "text/html"), before = document.querySelector("main").id;
  all(".error").forEach((error) => error.remove());
  noteSetup();
  morph(app(), page.getElementById("app"));
  restoreSetup();
  app().ariaBusy = waiting > 0;
  document.title = page.title;
  document.documentElement.lang = page.documentElement.lang;
  const main = document.querySelector("main"), isOther = main.id !== before;
  if (isNew) history[isOther ? "pushState" : "replaceState"](null, "", answer.url);
  if (isOther) scrollTo(0, 0);
  if (isOther || document.activeElement === document.body) {
    ((!isOther && document.getElementById(focused)) || main).focus({ preventScroll: true });
  }
  isOther ? arrived() : complete();
}

function arrived() {
  document.querySelector("form[data-at-once]")?.requestSubmit();
  complete();
}

// The cards come first, then the figures, and then the evidence.
async function complete() {
  const later = document.querySelector("#later:not([data-asked])");
  if (!later) return;
  later.dataset.asked = "";
  await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
  const asked = fetch(`evidence?${about()}`).catch(() => ({}));
  await drawAll();
  const answer = await asked;
  if (!answer.ok) {
    delete later.dataset.asked;
    const gaveWay = answer.status === 409 && !(await answer.json()).error;
    return gaveWay && !waiting && setTimeout(complete, 500);
  }
  later.innerHTML = await answer.text();
  if (later.isConnected) drawAll();
}

function complain(control, text) {
  all(".error").forEach((error) => error.remove());
  const error = Object.assign(document.createElement("p"), { className: "error", role: "alert", textContent: text });
  const place = control.isConnected ? control : document.querySelector("main h1");
  const around = place.closest(".column, .go, .bar, .toolbar, .guess") ?? place.closest("aside label, .fields label, form");
  (around ?? place).append(error);
  if (place.options) place.selectedIndex = [...place.options].findIndex((option) => option.defaultSelected);
  error.scrollIntoView({ block: "nearest" });
}

// Show the progress of whatever the server is doing, from when it turns out to be slow until `isOver`.
async function follow(isOver) {
  const box = document.getElementById("progress"), bar = box.querySelector("progress");
  for (await pause(300); !isOver(); await pause(200)) {
    const { job, step, share } = await fetch("progress").then((answer) => answer.json(), () => ({}));
    if (isOver(job ?? null)) break;
    box.querySelector("b").textContent = job ?? app().dataset.sending;
    box.querySelector("span").textContent = step ?? "";
    share === undefined ? bar.removeAttribute("value") : (bar.value = share);
    box.hidden = false;
  }
  box.hidden = true;
}

function send(action, fields, control) {
  const query = about(), file = fields.find(([, value]) => value instanceof File)?.[1];
  const near = control.closest(".controls details")?.firstElementChild ?? control;
  const focused = near.id || control.closest(".column")?.querySelector("summary").id;
  if (file) [...fields, ["name", file.name]].forEach(([name, value]) => value !== file && query.set(name, value));
  app().ariaBusy = true;
  waiting++;
  queue = queue.then(async () => {
    let isOver = false;
    follow(() => isOver);
    try {
      if (!refusal) {
        const request = { method: "POST", body: file ?? JSON.stringify(fields), signal: uploading.signal };
        const answer = await fetch(`${action}?${query}`, request), { error, page } = await answer.json();
        if (page && `${page}-page` !== document.querySelector("main").id) behind = page;
        else if (answer.ok || answer.status === 409) behind ??= location.href;
        if (error) refusal = [control, error];
      }
      if (waiting === 1 && behind) await load(behind, focused);
    } catch (failure) {
      if (failure.name !== "AbortError") refusal = [control, app().dataset.gone];
    }
    isOver = true;
    if (--waiting) return;
    if (refusal) complain(...refusal);
    [refusal, app().ariaBusy] = [null, false];
    complete(); // any job makes the evidence wait
  });
}

function navigate(address, control) {
  behind = null;
  all(".column > :checked").forEach((box) => (box.checked = false));
  load(address).catch(() => complain(control, app().dataset.gone));
}

function submit(form, control, action = form.getAttribute("action")) {
  let fields = [...new FormData(form, control.type === "submit" ? control : null)];
  if (form.getAttribute("method") === "get") return navigate(`${action}?${new URLSearchParams(fields)}`, control);
  // All that is typed goes before a run, so that what was refused is refused again, and stops it.
  const typed = action === "run" ? all("[data-live]:not([data-ticked]) :is(input:not([type]), textarea)") : [];
  typed.filter(isEdited).forEach((input) => submit(input.form, input));
  if (waiting && form.closest("[data-kept]")) return; // the clusters' numbers may be about to change
  if (form.matches(".drop")) {
    if (!form.elements.file.files.length) return;
  } else if ("live" in form.dataset) {
    // Only what has changed, since another tab or an answer on its way may know better of the rest.
    const isNew = (one) => one === control || one.type === "hidden";
    fields = fields.filter(([name]) => isNew(form.elements[name]));
  }
  if ("ticked" in form.dataset) {
    const others = document.getElementById("every").checked ? all("#columns > * > [type=checkbox]:not(:checked)") : [];
    fields.push(...all(".column > :checked").map((box) => [box.name, box.value]));
    fields.push(...others.map((box) => ["except", box.value]));
  }
  send(action, fields, control);
}

addEventListener("submit", (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  submit(form, submitter ?? document.activeElement, submitter?.getAttribute("formaction") ?? undefined);
});

// Arrow keys change a closed menu at each press. That counts only on Enter, or on leaving the menu.
let pressed = 0, browsed = null;
function commit({ target }) {
  if (target === browsed) submit(target.form, target);
  browsed = null;
}
addEventListener("focusout", commit);

addEventListener("change", ({ target }) => {
  if (target.id === "every") all("#columns [type=checkbox]").forEach((box) => (box.checked = target.checked));
  if (!target.matches("[data-live] :not([type=search])")) return;
  browsed = target.options && performance.now() - pressed < 100 ? target : null;
  if (!browsed) submit(target.form, target);
});

let typing;
addEventListener("input", ({ target }) => {
  if (!target.matches("[data-live] [type=search]")) return;
  clearTimeout(typing);
  typing = setTimeout(() => target.isConnected && submit(target.form, target), 200);
});

addEventListener("click", async (event) => {
  const { target } = event, link = target.closest("a[data-page]"), button = target.closest("button");
  all(".controls details[open]").forEach((menu) => menu.contains(target) || (menu.open = false));
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    navigate(link.href, link);
  } else if (target.type === "file") {
    target.value = ""; // or choosing the same file again would be no change
  } else if (button?.id === "cancel") {
    uploading.abort();
    uploading = new AbortController();
    fetch("cancel", { method: "POST" });
  } else if (button?.dataset.show && button.ariaPressed !== "true" && !waiting) {
    send("choose", [["k", button.dataset.show]], document.getElementById(`k-${button.dataset.show}`));
    document.getElementById("solution").parentElement.scrollIntoView();
  } else if (button?.dataset.copy) {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    const label = button.textContent;
    if (label === button.dataset.done) return;
    button.textContent = button.dataset.done;
    setTimeout(() => (button.textContent = label), 1500);
  }
});

addEventListener("toggle", ({ target }) => {
  const name = target.matches(".controls [open]") ? target.querySelector("[name=name]") : null;
  name?.focus();
  name?.select();
}, true);

addEventListener("keydown", (event) => {
  const menu = event.target.closest(".controls details[open]"), key = event.key?.toLowerCase();
  if (key === "enter") commit(event);
  else if (key !== "tab") pressed = performance.now();
  if (menu && key === "escape") {
    menu.open = false;
    menu.firstElementChild.focus();
  } else if ((event.ctrlKey || event.metaKey) && "zy".includes(key) && !event.target.matches("input, textarea")) {
    event.preventDefault();
    document.getElementById(key === "y" || event.shiftKey ? "redo" : "undo").click();
  }
});

// A file that is dropped anywhere goes to the page's place for one, or else is opened.
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const input = document.querySelector(".drop [type=file]");
    input?.form.classList.toggle("over", name === "dragover");
    if (name !== "drop") return;
    if (input) submit(Object.assign(input, { files: event.dataTransfer.files }).form, input);
    else send("upload", [["file", event.dataTransfer.files[0]]], document.querySelector("main h1"));
  });
}

addEventListener("popstate", () => load(location.href, "", false));
arrived();
// A reload has come in the middle of a job.
if ("busy" in app().dataset) follow((job) => job === null).then(() => load("."));
