// Each figure holds its own Plotly description. Draw them in turn, and keep each as wide as its box.
// The report and the app share this file. Each calls `drawAll` when it has put figures in the page.
const mouse = matchMedia("(pointer: fine)").matches;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
const press = (buttons, pressed) => buttons.forEach((one) => one.setAttribute("aria-pressed", pressed(one)));

// The rows are in the page once. A picture has their labels, and the buttons beside it say what to show.
function picture(spec, panel) {
  const shown = all("[data-project=separated]", panel).some(isPressed) ? spec.separated : spec;
  const points = JSON.parse(document.getElementById("points").textContent);
  const { x, y } = shown === spec ? points : shown;
  const alone = all("[data-cluster]", panel).filter(isPressed).map((button) => +button.dataset.cluster);
  const isDim = (cluster) => alone.length > 0 && !alone.includes(+cluster);
  for (const trace of shown.data) {
    if (trace.mode === "markers") {
      const rows = [...spec.labels.keys()].filter((row) => spec.labels[row] === trace.meta);
      trace.x = rows.map((row) => x[row]);
      trace.y = rows.map((row) => y[row]);
      trace.hovertext = rows.map((row) => `<b>${points.names[row]}</b><br>${trace.hovertext}`);
    }
    if (isDim(trace.meta)) Object.assign(trace, { opacity: trace.mode === "markers" ? 0.07 : 0, hoverinfo: "skip" });
  }
  shown.layout.annotations = shown.layout.annotations.filter((badge) => !isDim(badge.name));
  return shown;
}

// Only the browser knows how much room there is. A name moves to a free side of its dot, or else is left out.
function spreadNames(figure) {
  const box = (element) => element.getBoundingClientRect();
  const meet = (a, b, slack) =>
    Math.min(a.right - b.left, b.right - a.left, a.bottom - b.top, b.bottom - a.top) > slack;
  const lit = all(".trace:has(.textpoint)", figure).filter((trace) => trace.style.opacity !== "0");
  const inView = (selector) => lit.flatMap((trace) => all(selector, trace)).filter((one) => box(one).width);
  const [names, dots] = [inView(".textpoint"), inView(".point").map(box)];
  const taken = all(".annotation", figure).map(box);
  const [left, right] = [box(figure.querySelector(".nsewdrag")).left - 8, box(figure).right];
  const isFree = (place) =>
    place.left >= left && place.right <= right &&
    !taken.some((one) => meet(one, place, 0)) && !dots.some((dot) => meet(dot, place, 3));
  for (const [at, name] of names.entries()) {
    name.style.translate = "";
    const [{ x, y, width, height }, dot] = [box(name), dots[at]];
    const across = [dot.right, dot.left - width, dot.left + (dot.width - width) / 2];
    const down = [dot.top + (dot.height - height) / 2, dot.bottom - 2, dot.top - height + 2];
    const corners = [[x, y], ...down.flatMap((top) => across.map((start) => [start, top]))];
    const place = corners.map((corner) => new DOMRect(...corner, width, height)).find(isFree);
    name.style.visibility = place ? "" : "hidden";
    if (!place) continue;
    name.style.translate = `${place.x - x}px ${place.y - y}px`;
    taken.push(place);
  }
  figure.parentElement.querySelector(".crowded").hidden = !names.some((name) => name.style.visibility);
}

function draw(figure, anew = false) {
  const size = { width: figure.clientWidth || 320, height: figure.clientHeight || parseInt(figure.style.height) };
  const isFirst = !figure.layout;
  if (!isFirst && !anew) {
    if (figure.isConnected && figure.layout.width !== size.width) Plotly.relayout(figure, size);
    return;
  }
  const spec = JSON.parse(figure.querySelector("script").textContent);
  const { data, layout } = spec.labels ? picture(spec, figure.parentElement) : spec;
  const zooms = mouse && figure.classList.contains("zoomable"); // a finger must be able to scroll past
  const dictionary = JSON.parse(document.getElementById("tips")?.textContent ?? "{}");
  Plotly.react(
    figure,
    data,
    { ...layout, ...size, showlegend: false, dragmode: zooms && "zoom" },
    {
      displayModeBar: zooms && "hover",
      modeBarButtons: [["resetScale2d", "toImage"]], // so none that uploads
      displaylogo: false,
      locales: { "en-US": { dictionary } },
    },
  );
  if (isFirst && spec.labels) {
    figure.on("plotly_afterplot", () => spreadNames(figure));
    spreadNames(figure);
  }
}

const resized = new ResizeObserver((changes) => changes.forEach(({ target }) => draw(target)));
async function drawAll() {
  document.body.classList.remove("drawn");
  const figures = all(".figure");
  figures.filter((figure) => !figure.closest("details")).forEach((figure) => draw(figure));
  for (const figure of figures) {
    if (!figure.layout) await new Promise((resume) => setTimeout(resume)); // folded ones must not block reading
    if (!figure.isConnected) return; // the reader has switched again
    draw(figure);
    resized.observe(figure);
  }
  document.body.classList.add("drawn");
}

function chooseProjection(button) {
  const section = button.closest("section");
  press(all("[data-project]", section), (one) => one === button);
  all("[data-projection]", section).forEach((text) => (text.hidden = text.dataset.projection !== button.dataset.project));
  draw(section.querySelector(".figure"), true);
}

addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.project) chooseProjection(button);
  else if (button?.dataset.cluster) {
    press([button], (one) => !isPressed(one));
    draw(button.closest("section").querySelector(".figure"), true);
  }
});

// A card may put the id column's name before a row's, or cut it short. Either must find the row.
function findMembers(input) {
  const plain = (text) => text.normalize("NFKD").replace(/[\p{M}\s]/gu, "").toLowerCase();
  const list = input.closest("section").querySelector(".members");
  const [asked, column] = [plain(input.value.replace(/…\s*$/, "")), plain(list.dataset.ids)];
  const wanted = [asked, (asked.startsWith(column) && asked.slice(column.length)) || asked];
  for (const row of all("li", list)) {
    const name = plain(row.title || row.textContent);
    row.classList.toggle("missed", !wanted.some((part) => name.includes(part)));
    const number = name.match(/\d+/g)?.join(); // "7" means row 7 before row 17
    row.classList.toggle("exact", wanted.includes(name) || number === asked);
  }
  input.nextElementSibling.hidden = list.querySelector("li:not(.missed)") !== null;
}
addEventListener("input", ({ target }) => target.matches("#members input") && findMembers(target));

// What the reader has set up outlasts a switch or an edit, even through a solution that lacks a fold or a projection.
const setup = { folds: {}, search: "" };
function noteSetup() {
  all("[data-fold]").forEach((details) => (setup.folds[details.dataset.fold] = details.open));
  setup.projection = all("[data-project]").find(isPressed)?.dataset.project ?? setup.projection;
  setup.search = document.querySelector("#members input")?.value ?? setup.search;
}
function restoreSetup() {
  all("[data-fold]").forEach((details) => (details.open = setup.folds[details.dataset.fold]));
  all(`[data-project=${setup.projection}][aria-pressed=false]`).forEach(chooseProjection);
  all("#members input").forEach((input) => findMembers(Object.assign(input, { value: setup.search })));
}

// A box that scrolls sideways cannot stick its header to the window, so the header is told how far to go.
function pinHeaders() {
  const edge = Math.max(0, document.querySelector(".switch")?.getBoundingClientRect().bottom ?? 0);
  for (const table of all(".heat")) {
    table.tHead.style.setProperty("--passed", `${Math.max(0, edge - table.getBoundingClientRect().top)}px`);
  }
}
addEventListener("scroll", pinHeaders);

// Paper has its own width, and nothing can be redrawn once printing has begun.
let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = all("details:not([open], .long)");
  unfolded.forEach((details) => (details.open = true));
  document.body.classList.add("printing");
  all(".figure").forEach((figure) => draw(figure));
});
addEventListener("afterprint", () => {
  document.body.classList.remove("printing");
  all(".figure").forEach((figure) => draw(figure)); // the observer never saw the paper's width
  unfolded.forEach((details) => (details.open = false));
});
