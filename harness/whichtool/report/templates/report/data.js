// The run's data, unpacked from the arrays of report/explorer.py, and what each filter means.

const data = JSON.parse(document.getElementById("data").textContent);
const pool = data.pool;

function unpacker(unpack) {
  const done = new Map();
  return (index) => {
    if (index === null) return null;
    if (!done.has(index)) done.set(index, unpack(pool[index]));
    return done.get(index);
  };
}

const scoreAt = unpacker(([flags, faults, calls, answer, pairs, picks, args, forbidden, steps]) => {
  const scores = Object.fromEntries([...Object.keys(data.scores), "repaired"].map((name, at) => [name, flags[at]]));
  return { ...scores, faults, calls, answer, pairs, picks, args, forbidden, steps };
});
const transcriptAt = unpacker(([replies, feedback, error]) => ({ replies, feedback, error }));

const cases = data.cases.map((each) => ({ ...each, ...pool[each.rules], trials: [] }));
const trials = data.trials.map((row) => {
  const [index, variant, model, repeat, score, transcript, view, system, order, third, flipped, ...usage] = row;
  const trial = {
    case: cases[index],
    variant: data.variants[variant],
    model: data.models[model],
    rank: model * data.variants.length + variant,
    score: scoreAt(score),
    transcript: transcriptAt(transcript),
    system: pool[system],
    repeat, view, order, third, flipped, usage,
  };
  trial.case.trials.push(trial);
  return trial;
});

function toolsOf(trial) {
  const tools = pool[trial.view].map((index) => pool[index]);
  if (trial.order === null) return tools;
  return [...pool[trial.order]].map((letter) => tools[letter.codePointAt(0) - data.firstIndex]);
}

const PARTS = Object.entries(data.scores).filter(([name]) => name !== "passed");
const missed = (name) => (trial) => trial.score?.[name] === 0;
const OUTCOMES = new Map([
  ["failed", ["failed", missed("passed")]],
  ["passed", ["passed", (trial) => trial.score?.passed === 1]],
  ["error", ["not answered", (trial) => !trial.score]],
  ...PARTS.map(([name, label]) => [`not_${name}`, [`missed: ${label}`, missed(name)]]),
  ["mixed_up", ["tools mixed up", (trial) => trial.score?.picks.some(([one, other]) => one !== other)]],
  ["forbidden", ["forbidden call", (trial) => trial.score?.forbidden > 0]],
  ["flipped", ["flips between repeats", (trial) => trial.flipped]],
  ["retried", ["repair tried", (trial) => trial.score && trial.score.repaired !== null]],
  ["repaired", ["repaired", (trial) => trial.score?.repaired === 1]],
]);

// By filter: its label, and the values that a trial has for it.
const FACETS = new Map([
  ["outcome", ["Outcome", (trial) => [...OUTCOMES.keys()].filter((key) => OUTCOMES.get(key)[1](trial))]],
  ["variant", ["Variant", (trial) => [trial.variant]]],
  ["model", ["Model", (trial) => [trial.model]]],
  ["suite", ["Suite", (trial) => [trial.case.suite]]],
  ["failure", ["Failure", (trial) => trial.score?.faults.slice(0, 1).map(([code]) => code) ?? []]],
  ["expected", ["Expected tool", (trial) => trial.score?.picks.map(([expected]) => expected) ?? []]],
  ["called", ["Called tool", (trial) => trial.score?.picks.map(([, called]) => called) ?? []]],
  ["argument", ["Wrong argument", (trial) => trial.score?.args ?? []]],
  ["tag", ["Tag", (trial) => trial.case.tags]],
  ["case", ["Case", (trial) => [trial.case.id, `${trial.case.suite}/${trial.case.id}`]]],
  ["third", ["Third of the list", (trial) => [trial.third]]],
]);

function words(owner, parts) {
  owner.words ??= parts(owner).flat(Infinity).filter((part) => typeof part === "string").join("\n").toLowerCase();
  return owner.words;
}

function mentions(trial, term) {
  return words(trial.case, (each) => [each.id, each.question, each.tags, each.expect, each.history]).includes(term)
    || (trial.score && words(trial.score, (score) => [score.faults, score.calls]).includes(term))
    || words(trial.transcript, (each) => [each.replies, each.feedback, each.error]).includes(term);
}

function matcher(filters) {
  const tests = [];
  for (const [name, [, valuesOf]] of FACETS) {
    const wanted = new Set(filters.getAll(name));
    if (wanted.size) tests.push((trial) => valuesOf(trial).some((value) => wanted.has(value)));
  }
  // A square of the matrix is one call, so both of its tools must come from the same pair.
  const [expected, called] = ["expected", "called"].map((name) => new Set(filters.getAll(name)));
  if (expected.size && called.size) {
    const mixed = filters.get("outcome") === "mixed_up";
    tests.push((trial) => trial.score.picks.some(
      ([one, other]) => expected.has(one) && called.has(other) && !(mixed && one === other)));
  }
  for (const term of (filters.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean)) {
    tests.push((trial) => mentions(trial, term));
  }
  return (trial) => tests.every((test) => test(trial));
}
