// The explorer's controls. They show the state in the URL, and change nothing but the URL.

const selects = new Map();

function addSelect(name, label, values) {
  const option = (text, value) => Object.assign(el("option", clipped(text, 80)), { value });
  const select = el("select", option("any", ""), values.map((value) => option(shownAs(name, value), value)));
  select.name = name;
  // A mark such as "broken" belongs to one group, so choosing another group clears it.
  select.addEventListener("change", () => go("cases", name, select.value, { clear: name === "within" ? ["mark"] : [] }));
  selects.set(name, [select, new Set(values)]);
  byId("filters").append(el("label", label, select));
}

function addFacet(name) {
  const [label, valuesOf] = FACETS.get(name);
  const found = new Set();
  for (const trial of trials) for (const value of valuesOf(trial)) found.add(value);
  const shared = ["variant", "model", "suite"].includes(name);
  if (found.size < (shared ? 2 : 1)) return;
  addSelect(name, label, name === "outcome" ? [...OUTCOMES.keys()].filter((key) => found.has(key))
    : shared ? [...found] : [...found].sort());
}

function shownAs(name, value) {
  const known = { variant: variantName(value), outcome: OUTCOMES.get(value)?.[0], within: groups.get(value)?.title, rate: RATES.get(value)?.[0] };
  return known[name] ?? value;
}

const FILTERS = new Map([...FACETS, ["within", ["Cases of"]], ["mark", ["Only"]], ["rate", ["Counted in"]]]);

// A filter that no menu can show, such as several values at once, is shown as a chip.
function drawControls(filters) {
  byId("chips").replaceChildren();
  for (const [name, [label, valuesOf]] of FILTERS) {
    const values = filters.getAll(name);
    const [select, options] = selects.get(name) ?? [];
    const inMenu = values.length === 1 && options?.has(values[0]);
    if (select) {
      select.value = inMenu ? values[0] : "";
      select.classList.toggle("set", values.length > 0);
    }
    if (!values.length || inMenu) continue;
    if (valuesOf && trials.every((trial) => valuesOf(trial).some((value) => values.includes(value)))) continue;
    const text = values.length > 4 ? `any of ${values.length}` : values.map((value) => shownAs(name, value)).join(" or ");
    const chip = el("button", `${label}: ${clipped(text, 120)} ×`);
    chip.title = "Remove this filter";
    chip.addEventListener("click", () => {
      go("cases", name, "");
      byId("cases-title").focus({ preventScroll: true });
    });
    byId("chips").append(chip);
  }
  if (byId("search").value !== (filters.get("q") ?? "")) byId("search").value = filters.get("q") ?? "";
  const title = groups.get(filters.get("within"))?.title;
  byId("within").hidden = !title;
  byId("within").textContent = escapeControls(`Cases of ${title ?? ""}`);
  byId("clear").hidden = ![...FILTERS.keys(), "q"].some((name) => filters.has(name));
}

function drawCases(filters) {
  drawControls(filters);
  const [found, group] = [selected(filters), groupFor(filters)];
  drawCounts(filters, found, group);
  const opened = new Set(filters.getAll("open"));
  const build = ([testCase, matching]) => caseView(testCase, matching, group, found.length === 1);
  byId("list").replaceChildren(paged("cases", found, 25, build, found.findLastIndex(([testCase]) => opened.has(testCase.key)) + 1));
}

function startExplorer() {
  if (groups.size) addSelect("within", "Cases of", [...groups.keys()]);
  ["outcome", "variant", "model", "suite", "failure", "expected", "called", "argument", "tag"].forEach(addFacet);
  // A search adds one entry to the browser's history, however many keys were typed.
  let typedAt = null;
  byId("search").addEventListener("input", (event) => {
    go("cases", "q", event.target.value, { replace: typedAt === location.hash });
    typedAt = event.target.value ? location.hash : null;
  });
  byId("search").addEventListener("blur", () => (typedAt = null));
  byId("clear").addEventListener("click", () => {
    saveView();
    location.hash = "cases";
    byId("cases-title").focus({ preventScroll: true });
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
    event.preventDefault();
    byId("search").focus();
  });
}
