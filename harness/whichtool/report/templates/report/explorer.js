// The explorer's controls. Its whole state is the address after "#cases?", so any view can be linked.

const byId = (id) => document.getElementById(id);
const selects = new Map();
let filters = new URLSearchParams();

function addSelect(name) {
  const [label, valuesOf] = FACETS.get(name);
  const found = new Set();
  for (const trial of trials) for (const value of valuesOf(trial)) found.add(value);
  const shared = ["variant", "model", "suite"].includes(name);
  if (found.size < (shared ? 2 : 1)) return;
  const values = name === "outcome" ? [...OUTCOMES.keys()].filter((key) => found.has(key))
    : shared ? [...found] : [...found].sort();
  const option = (text, value) => Object.assign(el("option", clipped(text, 80)), { value });
  const select = el("select", option("any", ""), values.map((value) => option(shownAs(name, value), value)));
  select.name = name;
  select.addEventListener("change", () => change(name, select.value));
  selects.set(name, [select, found]);
  byId("filters").append(el("label", label, select));
}

const shownAs = (name, value) => (name === "outcome" && OUTCOMES.get(value)?.[0]) || value;

function change(name, value) {
  if (value) filters.set(name, value);
  else filters.delete(name);
  history.replaceState(null, "", address(filters));
  draw();
}

// A filter that no menu can show, such as several values at once, is a chip.
function drawControls() {
  byId("chips").replaceChildren();
  for (const [name, [label, valuesOf]] of FACETS) {
    const values = filters.getAll(name);
    const [select, options] = selects.get(name) ?? [];
    const inMenu = values.length === 1 && options?.has(values[0]);
    if (select) {
      select.value = inMenu ? values[0] : "";
      select.classList.toggle("set", values.length > 0);
    }
    if (!values.length || inMenu) continue;
    if (trials.every((trial) => valuesOf(trial).some((value) => values.includes(value)))) continue;
    const text = values.length > 4 ? `any of ${values.length}` : values.map((value) => shownAs(name, value)).join(" or ");
    const chip = el("button", `${label}: ${text} ×`);
    chip.title = "Remove this filter";
    chip.addEventListener("click", () => {
      change(name, "");
      byId("cases-title").focus({ preventScroll: true });
    });
    byId("chips").append(chip);
  }
  byId("clear").hidden = !String(filters);
}

function draw() {
  drawControls();
  const matches = matcher(filters);
  const found = cases.map((each) => [each, each.trials.filter(matches)]).filter(([, its]) => its.length);
  const total = found.reduce((sum, [, its]) => sum + its.length, 0);
  byId("count").textContent = total ? `${plural(total, "trial")} in ${plural(found.length, "case")}` : "No trial matches.";
  byId("list").replaceChildren(paged(found, 25, ([each, its]) => caseView(each, its, found.length === 1)));
}

function follow() {
  const linked = location.hash.startsWith("#cases?");
  if (linked) {
    filters = new URLSearchParams(location.hash.slice("#cases?".length));
    byId("search").value = filters.get("q") ?? "";
  }
  if (linked || !byId("list").firstChild) draw();
  const target = byId(linked ? "cases" : location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
  if (linked) {
    target.scrollIntoView();
    byId("cases-title").focus({ preventScroll: true });
  }
}

["outcome", "variant", "model", "suite", "failure", "expected", "called", "argument", "tag"].forEach(addSelect);
byId("search").addEventListener("input", (event) => change("q", event.target.value));
byId("clear").addEventListener("click", () => {
  filters = new URLSearchParams();
  byId("search").value = "";
  change("q", "");
  byId("cases-title").focus({ preventScroll: true });
});
addEventListener("hashchange", follow);
// A link to the address that is already shown fires no hashchange.
addEventListener("click", (event) => {
  const href = event.target.closest("a")?.getAttribute("href");
  if (href && new URL(href, location.href).hash === location.hash) follow();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
  event.preventDefault();
  byId("search").focus();
});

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
byId("scope")?.addEventListener("change", async ({ target }) => {
  const chosen = target.selectedIndex;
  const parts = chosen ? await unpacked(document.querySelectorAll("template.panel")[chosen - 1]) : wholeRun;
  if (chosen === target.selectedIndex) byId("panel").replaceChildren(...parts);
});

follow();
