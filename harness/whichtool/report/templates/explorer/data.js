// The run's data, unpacked from the arrays of report/explorer.py, and what each filter means.

const data = JSON.parse(document.getElementById("data").textContent);
const pool = data.pool;
const variantName = (variant) => data.variantNames[data.variants.indexOf(variant)];

function unpacker(unpack) {
  const done = new Map();
  return (index) => {
    if (index === null) return null;
    if (!done.has(index)) done.set(index, unpack(pool[index]));
    return done.get(index);
  };
}

const FLAGS = [...Object.keys(data.scores), "repaired", "found", "risky"];
const scoreAt = unpacker(([flags, faults, calls, answer, pairs, picks, args, forbidden, steps, stepOf, failedStep]) => {
  const scores = Object.fromEntries(FLAGS.map((name, at) => [name, flags[at]]));
  return { ...scores, faults, calls, answer, pairs, picks, args, forbidden, steps, stepOf, failedStep };
});
const transcriptAt = unpacker(([replies, feedback, error, ...searches]) => ({ replies, feedback, error, searches }));

const cases = data.cases.map((testCase, index) => ({ ...testCase, ...pool[testCase.rules], index, key: `${testCase.suite}/${testCase.id}`, trials: [] }));

function unpackTrial(row, confirmation) {
  const [index, variant, model, repeat, score, transcript, view, system, order, third, flipped, ...usage] = row;
  const trial = {
    case: cases[index],
    variant: data.variants[variant],
    model: data.models[model],
    rank: model * data.variants.length + variant,
    score: scoreAt(score),
    transcript: transcriptAt(transcript),
    system: pool[system],
    repeat, view, order, third, flipped, usage, confirmation,
  };
  trial.case.trials.push(trial);
  return trial;
}

const trials = data.trials.map((row) => unpackTrial(row, false));
data.confirmations.forEach((row) => unpackTrial(row, true));

// The trials behind a comparison, an effect or a verdict.
class Group {
  constructor({ title, sides, cases: members, marks, notes, paired, copies }) {
    Object.assign(this, { title, sides, notes, paired, copies, members: new Set(pool[members]), known: new Map() });
    this.marks = marks.map(([label, tone, indexes]) => ({ label, tone, cases: new Set(indexes) }));
  }

  sideOf(trial) {
    return this.sides.findIndex(([variant, model]) => variant === trial.variant && model === trial.model);
  }

  // A case's trials, as one list for each side.
  split(testCase) {
    if (!this.known.has(testCase)) {
      const sides = this.sides.map(() => []);
      if (this.members.has(testCase.index)) testCase.trials.forEach((trial) => sides[this.sideOf(trial)]?.push(trial));
      const most = this.paired ? Math.min(...sides.map((side) => side.length)) : Infinity;
      this.known.set(testCase, sides.map((side) => side.sort((a, b) => a.repeat - b.repeat).slice(0, most)));
    }
    return this.known.get(testCase);
  }

  marksOf(testCase) {
    return this.marks.filter((mark) => mark.cases.has(testCase.index));
  }

  // A case's rank in the list: marks for harm come first, and unmarked cases last.
  rankOf(testCase) {
    const at = this.marks.findIndex((mark) => mark.cases.has(testCase.index));
    return at < 0 ? this.marks.length : at;
  }
}

const groups = new Map(Object.entries(data.groups).map(([name, group]) => [name, new Group(group)]));

// The group whose marks the list shows: the chosen one, or the only one that covers the page.
function groupFor(filters) {
  const whole = [...groups.values()].filter((group) =>
    group.marks.length && group.sides.length === data.variants.length * data.models.length);
  return groups.get(filters.get("within")) ?? (whole.length === 1 ? whole[0] : undefined);
}

function toolsOf(trial) {
  const tools = pool[trial.view].map((index) => pool[index]);
  if (trial.order === null) return tools;
  return [...pool[trial.order]].map((letter) => tools[letter.codePointAt(0) - data.firstIndex]);
}

const PARTS = Object.entries(data.scores).filter(([name]) => name !== "passed");
const missed = (name) => (trial) => trial.score?.[name] === 0;
const OUTCOMES = new Map([
  ["failed", ["failed", missed("passed")]],
  ["risky", ["risky call", (trial) => trial.score?.risky === 1]],
  ["passed", ["passed", (trial) => trial.score?.passed === 1]],
  ["error", ["not answered", (trial) => !trial.score]],
  ...PARTS.map(([name, label]) => [`not_${name}`, [`missed the score "${label}"`, missed(name)]]),
  ["mixed_up", ["wrong, missing or extra call", (trial) => trial.score?.picks.some(([expected, called]) => expected !== called)]],
  ["forbidden", ["forbidden call", (trial) => trial.score?.forbidden > 0]],
  ["flipped", ["flaky", (trial) => trial.flipped]],
  ["retried", ["repair tried", (trial) => trial.score && trial.score.repaired !== null]],
  ["repaired", ["repaired", (trial) => trial.score?.repaired === 1]],
  ["not_found", ["expected tool never shown", missed("found")]],
]);

const expectedTools = (testCase) => testCase.expect.flatMap((calls) => (calls.length ? calls.map(([tool]) => tool) : ["(no call)"]));

// The matrix counts a call as "(not found)" if the expected tool was hidden, but it was still made.
function calledTools({ score }) {
  if (!score) return [];
  return [...score.picks.map(([, called]) => called), ...score.calls.filter(([, , offered]) => offered).map(([tool]) => tool)];
}

// By filter: its label, and the values that a trial has for it.
const FACETS = new Map([
  ["outcome", ["Outcome", (trial) => [...OUTCOMES.keys()].filter((key) => OUTCOMES.get(key)[1](trial))]],
  ["variant", ["Variant", (trial) => [trial.variant]]],
  ["model", ["Model", (trial) => [trial.model]]],
  ["suite", ["Suite", (trial) => [trial.case.suite]]],
  ["failure", ["Failure", (trial) => trial.score?.faults.map(([code]) => code) ?? []]],
  ["expected", ["Expected tool", (trial) => trial.score?.picks.map(([expected]) => expected) ?? expectedTools(trial.case)]],
  ["called", ["Called tool", calledTools]],
  ["argument", ["Wrong argument", (trial) => trial.score?.args ?? []]],
  ["tag", ["Tag", (trial) => trial.case.tags]],
  ["case", ["Case", (trial) => [trial.case.id, trial.case.key]]],
  ["third", ["Position in the list", (trial) => [trial.third]]],
  ["found", ["Tool found", (trial) => [["no", "yes"][trial.score?.found]]]],
]);

// By rate: its label, what it counts, and a scored trial's part in it, as hits and misses.
const flag = (name) => (score) => (score[name] === null ? [] : [score[name] === 1]);
const ofTool = (filter, at) => (score, filters) =>
  score.picks.filter((pick) => pick[at] === filters.get(filter)).map(([expected, called]) => expected === called);
const RATES = new Map([
  ...Object.entries(data.scores).map(([name, label]) => [name, [label, "trial", flag(name)]]),
  ["found", ["every expected tool shown", "trial", flag("found")]],
  ["repaired", ["recovered by repair", "trial", flag("repaired")]],
  ["in_the_end", ["passed with repair", "trial", (score) => [score.passed === 1 || score.repaired === 1]]],
  ["recall", ["called when expected", "call", ofTool("expected", 0)]],
  ["precision", ["expected when called", "call", ofTool("called", 1)]],
]);

// The same text can be encoded in several ways: macOS, for one, decomposes Korean syllables.
const searchable = (text) => text.normalize("NFKC").toLowerCase();

function words(owner, parts) {
  owner.words ??= searchable(parts(owner).flat(Infinity).filter((part) => typeof part === "string").join("\n"));
  return owner.words;
}

function mentions(trial, term) {
  return words(trial.case, (testCase) => [testCase.id, testCase.question, testCase.tags, testCase.expect, testCase.history]).includes(term)
    || (trial.score && words(trial.score, (score) => [score.faults, score.calls]).includes(term))
    || words(trial.transcript, ({ replies, feedback, error, searches }) => [replies, feedback, error, searches]).includes(term);
}

// A square of the matrix is one call, so both of its tools must come from the same pair.
function pickMatcher(filters) {
  const [expected, called] = ["expected", "called"].map((name) => new Set(filters.getAll(name)));
  if (!expected.size || !called.size) return null;
  const mixed = filters.get("outcome") === "mixed_up";
  return ([wanted, got]) => expected.has(wanted) && called.has(got) && !(mixed && wanted === got);
}

// Each case that has trials which pass the filters, with those trials.
function selected(filters) {
  const tests = [];
  for (const [name, [, valuesOf]] of FACETS) {
    const wanted = new Set(filters.getAll(name));
    if (wanted.size) tests.push((trial) => valuesOf(trial).some((value) => wanted.has(value)));
  }
  const isPick = pickMatcher(filters);
  if (isPick) tests.push((trial) => trial.score?.picks.some(isPick));
  const rate = RATES.get(filters.get("rate"));
  if (rate) tests.push((trial) => trial.score && rate[2](trial.score, filters).length > 0);
  for (const term of searchable(filters.get("q") ?? "").split(/\s+/).filter(Boolean)) {
    tests.push((trial) => mentions(trial, term));
  }
  const [group, marks] = [groupFor(filters), filters.getAll("mark")];
  // A gate's confirmation runs count in no rate, so they are listed only for its verdict or a case.
  const withConfirmations = filters.has("case") && !rate;
  const trialsOf = (testCase) => (filters.has("within")
    ? groups.get(filters.get("within"))?.split(testCase).flat() ?? []
    : testCase.trials.filter((trial) => withConfirmations || !trial.confirmation));
  return cases
    .filter((testCase) => !marks.length || group?.marksOf(testCase).some((mark) => marks.includes(mark.label)))
    .map((testCase) => [testCase, trialsOf(testCase).filter((trial) => tests.every((test) => test(trial)))])
    .filter(([, matching]) => matching.length)
    .sort(([a], [b]) => (group ? group.rankOf(a) - group.rankOf(b) : 0));
}
