// Each figure holds its own Plotly description. Draw them in turn, and keep each as wide as its box.
(async () => {
  const mouse = matchMedia("(pointer: fine)").matches;
  const figures = [...document.querySelectorAll(".figure")];

  function draw(figure) {
    const size = { width: figure.clientWidth || 320, height: figure.clientHeight || parseInt(figure.style.height) };
    if (figure.layout) {
      if (figure.layout.width !== size.width) Plotly.relayout(figure, size);
      return;
    }
    const { data, layout } = JSON.parse(figure.firstElementChild.textContent);
    const zooms = mouse && figure.classList.contains("zoomable"); // a finger must be able to scroll past
    Plotly.newPlot(
      figure,
      data,
      { ...layout, ...size, showlegend: false, dragmode: zooms && "zoom" },
      { displayModeBar: zooms && "hover", modeBarButtons: [["resetScale2d", "toImage"]], displaylogo: false },
    );
  }

  // Paper has its own width, and nothing can be redrawn once printing has begun.
  let unfolded = [];
  addEventListener("beforeprint", () => {
    unfolded = [...document.querySelectorAll("details.printed:not([open])")];
    unfolded.forEach((details) => (details.open = true));
    document.body.classList.add("printing");
    figures.filter((figure) => !figure.closest("details:not([open])")).forEach(draw);
  });
  addEventListener("afterprint", () => {
    unfolded.forEach((details) => (details.open = false));
    document.body.classList.remove("printing");
  });

  const resized = new ResizeObserver((changes) => changes.forEach(({ target }) => draw(target)));
  figures.filter((figure) => !figure.closest("details")).forEach(draw);
  for (const figure of figures) {
    if (!figure.layout) await new Promise((resume) => setTimeout(resume)); // folded ones must not block reading
    draw(figure);
    resized.observe(figure);
  }
  document.body.classList.add("drawn");
})();
