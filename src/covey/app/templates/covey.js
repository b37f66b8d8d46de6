{% include "draw.js" %}

// The server renders every page. This sends forms, one after another, and brings the page up to date in place.
const app = () => document.getElementById("app");
const about = () => new URLSearchParams({ work: app().dataset.work, result: app().dataset.result });
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
let queue = Promise.resolve(), waiting = 0, loads = 0, uploading = new AbortController();

// Keeping the nodes keeps the focus, the open folds, and a click that has begun.
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id || old.dataset?.kept !== fresh.dataset?.kept) {
    return old.replaceWith(fresh);
  }
  if (!old.attributes) return (old.nodeValue = fresh.nodeValue);
  if (old.dataset.kept || old.id === "progress") return;
  const isTyped = old === document.activeElement && old.matches("input, textarea"), value = fresh.value;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    fresh.hasAttribute(name) ? old.setAttribute(name, fresh.getAttribute(name)) : old.removeAttribute(name);
  }
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  before.forEach((node, at) => (after[at] ? morph(node, after[at]) : node.remove()));
  old.append(...after.slice(before.length));
  if (old.matches("select, textarea, input:not([type=file])") && !isTyped) old.value = value;
}

async function load(address, how = "replaceState", focused = document.activeElement.id) {
  const turn = ++loads, answer = await fetch(address), text = await answer.text();
  if (turn !== loads) return;
  if (!answer.ok) return complain(document.querySelector("main h1"), JSON.parse(text).error);
  const page = new DOMParser().parseFromString(text, "text/html"), before = document.querySelector("main").id;
  all(".error").forEach((error) => error.remove());
  noteSetup();
  morph(app(), page.getElementById("app"));
  restoreSetup();
  document.title = page.title;
  document.documentElement.lang = page.documentElement.lang;
  const main = document.querySelector("main"), isOther = main.id !== before;
  if (how) history[isOther ? "pushState" : how](null, "", answer.url);
  if (isOther) scrollTo(0, 0);
  if (isOther || document.activeElement === document.body) {
    ((!isOther && document.getElementById(focused)) || main).focus({ preventScroll: true });
  }
  shown();
}

// What a page does once it is there. The cards come first, then the figures, and then the evidence.
async function shown() {
  document.querySelector("form[data-at-once]")?.requestSubmit();
  const later = document.querySelector("#later:not([data-asked])");
  if (!later) return;
  later.dataset.asked = "";
  await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
  const asked = fetch(`evidence?${about()}`).catch(() => ({}));
  await drawAll();
  const answer = await asked;
  if (!answer.ok) return delete later.dataset.asked;
  later.innerHTML = await answer.text();
  if (later.isConnected) drawAll();
}

function complain(control, text) {
  const error = Object.assign(document.createElement("p"), { className: "error", role: "alert", textContent: text });
  const place = control.isConnected ? control : document.querySelector("main h1");
  (place.closest(".column, .go, .bar, .toolbar, .guess") ?? place.closest("aside label, .fields label, form") ?? place).append(error);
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
  const focused = control.closest(".controls details")?.firstElementChild.id ?? control.id;
  if (file) [...fields, ["name", file.name]].forEach(([name, value]) => value !== file && query.set(name, value));
  app().ariaBusy = true;
  waiting++;
  queue = queue.then(async () => {
    let isOver = false;
    follow(() => isOver);
    all(".error").forEach((error) => error.remove());
    try {
      const request = { method: "POST", body: file ?? JSON.stringify(fields), signal: uploading.signal };
      const answer = await fetch(`${action}?${query}`, request), { error, page } = await answer.json();
      if (error) complain(control, error);
      else if (waiting === 1 || page) await load(page ?? location.href, "replaceState", focused);
    } catch (failure) {
      if (failure.name !== "AbortError") complain(control, app().dataset.gone);
    } finally {
      isOver = true;
      app().ariaBusy = --waiting > 0;
      if (file && control.type === "file") control.value = "";
    }
  });
}

function submit(form, control, action = form.getAttribute("action")) {
  const fields = [...new FormData(form, control.type === "submit" ? control : null)];
  if (form.getAttribute("method") === "get") return load(`${action}?${new URLSearchParams(fields)}`);
  if ("ticked" in form.dataset) fields.push(...all(".column > :checked").map((box) => [box.name, box.value]));
  if (waiting && form.closest("[data-kept]")) return; // the clusters' numbers may be about to change
  send(action, fields, form.contains(document.activeElement) ? document.activeElement : control);
}

addEventListener("submit", (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  submit(form, submitter ?? form, submitter?.getAttribute("formaction") ?? undefined);
});

addEventListener("change", ({ target }) => {
  if (target.matches(".column > [type=checkbox]")) {
    if (target.id === "every") all("#columns [type=checkbox]").forEach((box) => (box.checked = target.checked));
    else document.getElementById("every").checked = false;
  } else if (target.form?.matches(".drop") ? target.files?.length : target.matches("[data-live] :not([type=search])")) {
    submit(target.form, target);
  }
});

let typing;
addEventListener("input", ({ target }) => {
  if (!target.matches("[data-live] [type=search]")) return;
  all(".column > :checked").forEach((box) => (box.checked = false));
  clearTimeout(typing);
  typing = setTimeout(() => submit(target.form, target), 200);
});

addEventListener("click", async (event) => {
  const { target } = event, link = target.closest("a[data-page]"), button = target.closest("button");
  all(".controls details[open]").forEach((menu) => menu.contains(target) || (menu.open = false));
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    load(link.href).catch(() => complain(link, app().dataset.gone));
  } else if (button?.id === "cancel") {
    uploading.abort();
    uploading = new AbortController();
    await fetch("cancel", { method: "POST" });
    load(location.href);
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
  if (menu && key === "escape") {
    menu.open = false;
    menu.firstElementChild.focus();
  } else if ((event.ctrlKey || event.metaKey) && "zy".includes(key) && !event.target.matches("input, textarea")) {
    event.preventDefault();
    document.getElementById(key === "y" || event.shiftKey ? "redo" : "undo").click();
  }
});

// A file that is dropped anywhere goes to the page's place for one, and never takes the browser away.
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const input = document.querySelector(".drop [type=file]");
    input?.form.classList.toggle("over", name === "dragover");
    if (input && name === "drop") {
      input.files = event.dataTransfer.files;
      submit(input.form, input);
    }
  });
}

addEventListener("popstate", () => load(location.href, null));
shown();
// A reload has come in the middle of a job.
if ("busy" in app().dataset) follow((job) => job === null).then(() => load("."));
