// The view is stored in the URL. "#section?name=value" holds the filters, whose mistakes are shown,
// what is expanded, and how far lists go, so Back, a reload and a copied link show the same view.
// The keyboard focus is stored in the history entry.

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

const FOCUSABLE = "a, button, input, select, summary";
const focusablesIn = (holder) => [holder, ...holder.querySelectorAll(FOCUSABLE)];

// Stores the focus in the current history entry, and optionally changes its URL. Lists are redrawn,
// so the focus is stored as a named ancestor and an index within it.
function saveView(url = location.href) {
  const holder = document.activeElement?.closest("[id], [data-fold]");
  const focus = holder && [holder.id || holder.dataset.fold, focusablesIn(holder).indexOf(document.activeElement)];
  history.replaceState({ focus }, "", url);
}

function restoreFocus([name, index]) {
  const holder = byId(name) ?? [...document.querySelectorAll("[data-fold]")].find(({ dataset }) => dataset.fold === name);
  if (holder) focusablesIn(holder)[index]?.focus({ preventScroll: true });
}

// Sets or removes one filter. A change to the list of cases collapses it and returns to its first page.
function go(section, name, value, { replace = false, clear = [] } = {}) {
  let next = without(addressed().filters, ...clear);
  if (section === "cases") next = withFolds(without(next, "more"), "[data-fold]:not(#list *)");
  if (value) next.set(name, value);
  else next.delete(name);
  saveView();
  if (!replace) history.pushState(null, "", address(next, section));
  saveView(address(next, section));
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

// A history entry without state is new. For the others, the browser restores the scroll position.
async function follow(isNew = history.state === null) {
  const { section } = addressed();
  const focus = history.state?.focus;
  history.replaceState({ focus }, "");
  await draw();
  const target = byId(section);
  if (!isNew) {
    if (focus) restoreFocus(focus);
  } else if (target) {
    target.scrollIntoView();
    const heading = target.querySelector("h2, summary");
    if (heading?.matches("h2")) heading.tabIndex = -1;
    heading?.focus({ preventScroll: true });
  }
}

addEventListener("hashchange", () => follow());
addEventListener("click", (event) => {
  let href = event.target.closest("a")?.getAttribute("href");
  if (!href?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  saveView();
  // A link to a section, such as those of the navigation bar, keeps the view and expands its target.
  if (!href.includes("?")) {
    const section = href.slice(1);
    const filters = withFolds(addressed().filters, "[data-fold]");
    href = address([...filters].filter(([name, value]) => name !== "shut" || value !== section), section);
  }
  // Setting the address that is already shown would fire no hashchange.
  if (new URL(href, location.href).href === location.href) follow(true);
  else location.hash = href;
});
addEventListener("toggle", ({ target }) => {
  const { fold: key, usual } = target.dataset;
  if (key === undefined || !target.isConnected || target.open === isOpen(key, Boolean(usual))) return;
  const next = withFolds(addressed().filters, "[data-fold]");
  saveView(address(next, target.closest("section[id]").id));
}, true);
byId("scope")?.addEventListener("change", ({ target }) => go("mistakes", "scope", target.selectedIndex));

startExplorer();
follow();
