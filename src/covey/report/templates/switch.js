// Each other solution waits in a template. What is switched away from is kept, with its figures.
const solution = document.getElementById("solution");
const notice = document.getElementById("of-result");
const kept = { [solution.dataset.k]: [document.getElementById("stability"), ...solution.children] };
all("template").forEach((template) => (kept[template.dataset.k] = [...template.content.children]));

function show(k) {
  const reading = all("section", solution).findLast((section) => section.getBoundingClientRect().top < 200);
  const top = reading?.getBoundingClientRect().top;
  const [stability, ...sections] = kept[k];
  document.getElementById("stability").replaceWith(stability);
  noteSetup();
  solution.replaceChildren(...sections);
  restoreSetup();
  solution.dataset.k = k;
  notice.hidden = notice.dataset.k === k;
  press(all("[data-show]"), (button) => button.dataset.show === k);
  const same = reading && document.getElementById(reading.id);
  if (same) scrollBy(0, same.getBoundingClientRect().top - Math.max(top, 300 - same.offsetHeight));
  pinHeaders();
  drawAll();
}

addEventListener("click", ({ target }) => {
  const button = target.closest("[data-show]");
  if (!button) return;
  show(button.dataset.show);
  if (button.closest(".switch")) return;
  solution.parentElement.scrollIntoView();
  document.querySelector(".switch [aria-pressed=true]")?.focus({ preventScroll: true }); // the keyboard follows
});

drawAll();
