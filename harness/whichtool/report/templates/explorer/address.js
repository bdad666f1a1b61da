// All state is in the URL: "#section?name=value" holds the filters, whose mistakes are shown, which
// cases and sections are expanded, and how far lists go. So Back, a reload and a copied link agree.

function addressed() {
  const [section, ...query] = location.hash.slice(1).split("?");
  return { section, filters: new URLSearchParams(query.join("?")) };
}

function isOpen(key, usually) {
  const { section, filters } = addressed();
  return filters.getAll("open").includes(key) || ((usually || key === section) && !filters.getAll("shut").includes(key));
}

// Adds to the filters each <details> element matching `selector` that is not in its default state.
// Callers leave out the cases when their list is about to be drawn again.
function withFolds(filters, selector) {
  const next = without(filters, "open", "shut");
  for (const { open, dataset } of document.querySelectorAll(selector)) {
    if (open !== Boolean(dataset.usual)) next.append(open ? "open" : "shut", dataset.fold);
  }
  return next;
}

// The history entry is marked as seen, so that the browser restores the scroll position on return.
function go(section, name, value, replace = false) {
  const next = withFolds(without(addressed().filters, "more"), "[data-fold]:not(.case)");
  if (value) next.set(name, value);
  else next.delete(name);
  history[replace ? "replaceState" : "pushState"]("seen", "", address(next, section));
  draw();
}

async function unpacked(panel) {
  const bytes = Uint8Array.from(atob(panel.content.textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  // This is the report's own markup, escaped when it was rendered.
  const { body } = new DOMParser().parseFromString(await new Response(stream).text(), "text/html");
  // Its links leave out the variant and model that they all share.
  for (const link of body.querySelectorAll("a")) {
    link.setAttribute("href", link.getAttribute("href").replace("#cases?", () => panel.dataset.link + "&"));
  }
  return [...body.children];
}

const wholeRun = [...(byId("panel")?.children ?? [])];
let scopeShown = 0;

async function drawMistakes(filters) {
  const panel = document.querySelectorAll("template.panel")[filters.get("scope") - 1];
  const chosen = panel ? Number(filters.get("scope")) : 0;
  if (byId("scope")) byId("scope").selectedIndex = chosen;
  if (chosen === scopeShown) return;
  scopeShown = chosen;
  const parts = panel ? await unpacked(panel) : wholeRun;
  if (chosen === scopeShown) byId("panel").replaceChildren(...parts);
}

function drawFolds(within) {
  for (const details of within?.querySelectorAll("[data-fold]") ?? []) {
    details.open = isOpen(details.dataset.fold, Boolean(details.dataset.usual));
  }
}

async function draw() {
  const { filters } = addressed();
  drawCases(filters);
  // This must come before the await, or it would undo what the reader expands in the meantime.
  drawFolds(document);
  await drawMistakes(filters);
  drawFolds(byId("panel"));
}

async function follow(scroll = history.state !== "seen") {
  history.replaceState("seen", "");
  const { section } = addressed();
  await draw();
  if (!scroll) return;
  byId(section)?.scrollIntoView();
  if (section === "cases") byId("cases-title").focus({ preventScroll: true });
}

addEventListener("hashchange", () => follow());
// A link to the address that is already shown fires no hashchange.
addEventListener("click", (event) => {
  const href = event.target.closest("a")?.getAttribute("href");
  if (href && new URL(href, location.href).href === location.href) follow(true);
});
addEventListener("toggle", ({ target }) => {
  const { fold: key, usual } = target.dataset;
  if (key === undefined || target.open === isOpen(key, Boolean(usual))) return;
  const next = withFolds(addressed().filters, "[data-fold]");
  history.replaceState("seen", "", address(next, target.closest("section[id]").id));
}, true);
byId("scope")?.addEventListener("change", ({ target }) => go("mistakes", "scope", target.selectedIndex));

startExplorer();
follow();
