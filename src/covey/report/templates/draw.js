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

function draw(figure, anew = false) {
  const size = { width: figure.clientWidth || 320, height: figure.clientHeight || parseInt(figure.style.height) };
  if (figure.layout && !anew) {
    if (figure.isConnected && figure.layout.width !== size.width) Plotly.relayout(figure, size);
    return;
  }
  const spec = JSON.parse(figure.querySelector("script").textContent);
  const { data, layout } = spec.labels ? picture(spec, figure.parentElement) : spec;
  const zooms = mouse && figure.classList.contains("zoomable"); // a finger must be able to scroll past
  Plotly.react(
    figure,
    data,
    { ...layout, ...size, showlegend: false, dragmode: zooms && "zoom" },
    { displayModeBar: zooms && "hover", modeBarButtons: [["resetScale2d", "toImage"]], displaylogo: false },
  );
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

addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  const { project, cluster } = button?.dataset ?? {};
  if (project || cluster) {
    const section = button.closest("section");
    if (project) {
      press(all("[data-project]", section), (one) => one === button);
      all("[data-projection]", section).forEach((text) => (text.hidden = text.dataset.projection !== project));
    } else press([button], (one) => !isPressed(one));
    draw(section.querySelector(".figure"), true);
  }
});

addEventListener("input", ({ target }) => {
  if (!target.matches("#members input")) return;
  const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").trim().toLowerCase();
  const groups = all(".members > div");
  all(".members li").forEach((row) => (row.hidden = !plain(row.textContent).includes(plain(target.value))));
  groups.forEach((group) => (group.hidden = !group.querySelector("li:not([hidden])")));
  target.nextElementSibling.hidden = groups.some((group) => !group.hidden);
});

// Paper has its own width, and nothing can be redrawn once printing has begun.
let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = all("details:not([open], .long)");
  unfolded.forEach((details) => (details.open = true));
  document.body.classList.add("printing");
  all(".figure").forEach((figure) => draw(figure));
});
addEventListener("afterprint", () => {
  unfolded.forEach((details) => (details.open = false));
  document.body.classList.remove("printing");
});
