// The counts above the list. They include every unit (trials, cases, calls) that a link may show.

const sum = (items, count) => items.reduce((total, item) => total + count(item), 0);
const trialsIn = (found) => found.flatMap(([, matching]) => matching);

function without(filters, ...names) {
  const rest = new URLSearchParams(filters);
  for (const name of names) rest.delete(name);
  return rest;
}

// A rate links to the trials that missed it, so this sentence gives the rate's full counts.
function rateSentence(filters, listed) {
  const [label, noun, partOf] = RATES.get(filters.get("rate"));
  const whole = selected(without(filters, "outcome"));
  const parts = trialsIn(whole).flatMap((trial) => partOf(trial.score, filters));
  const hits = parts.filter(Boolean).length;
  const independent = new Set(whole.map(([testCase]) => testCase.group || testCase.key)).size;
  const related = independent < whole.length ? ` that form ${plural(independent, "independent group")}` : "";
  const misses = listed.length === parts.length - hits && listed.every((trial) => !partOf(trial.score, filters)[0]);
  return `${label[0].toUpperCase()}${label.slice(1)}: ${number(hits)} of ${plural(parts.length, noun)}, in ${plural(whole.length, "case")}${related}.`
    + (misses && hits ? ` The list shows the other ${number(listed.length)}.` : "");
}

function otherCounts(filters, found) {
  const listed = trialsIn(found);
  const outcomes = filters.getAll("outcome");
  const notes = [];
  if (RATES.has(filters.get("rate"))) notes.push(rateSentence(filters, listed));
  if (outcomes.includes("forbidden")) notes.push(`They made ${plural(sum(listed, (trial) => trial.score?.forbidden ?? 0), "forbidden call")}.`);
  const codes = filters.getAll("failure");
  const main = listed.filter((trial) => codes.includes(trial.score?.faults[0]?.[0])).length;
  if (codes.length && main < listed.length) notes.push(`The selected failure is the main reason in ${number(main)} of them.`);
  const copies = groups.get(filters.get("within"))?.copies;
  if (copies) notes.push(`Related cases are listed separately here, but the comparison counts each group of them once.`);
  const confirmations = listed.filter((trial) => trial.confirmation).length;
  if (confirmations) notes.push(`That includes ${plural(confirmations, "confirmation run")}.`);
  return notes;
}

function markCounts(filters, found, group) {
  return (group?.marks ?? []).map(({ label, tone, cases: marked }) => {
    const count = found.filter(([testCase]) => marked.has(testCase.index)).length;
    const link = anchor(`${number(count)} ${label}`, [...without(filters, "open", "more", "mark"), ["mark", label]]);
    link.classList.add("badge", tone);
    return count > 0 && link;
  });
}

function drawCounts(filters, found, group) {
  const total = sum(found, ([, matching]) => matching.length);
  byId("count").textContent = total ? `${plural(total, "trial")} in ${plural(found.length, "case")}` : "No trial matches.";
  const more = total ? [markCounts(filters, found, group), otherCounts(filters, found).map((note) => el("span", note))] : [];
  byId("counts").replaceChildren(...more.flat().filter(Boolean).flatMap((part) => [" ", part]));
}
