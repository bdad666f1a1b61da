// One case and its trials as elements. Text only ever enters the page as text nodes.

const DISGUISING = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const escapeControls = (text) => text.replace(DISGUISING, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en-US");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const clipped = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
const address = (filters, section = "cases") => `#${section}?${new URLSearchParams(filters)}`.replace(/\?$/, "");

function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child) element.append(typeof child === "string" ? escapeControls(child) : child);
  }
  return element;
}

const anchor = (text, filters) => Object.assign(el("a", text), { href: address(filters) });
const prose = (selector, text) => Object.assign(el(selector, text), { dir: "auto" });

// A <details> element whose content is built when it is first opened. The URL has its state under
// `key`, unless that is the default given by `usually`.
function fold(selector, key, summary, content, usually = false) {
  const details = el(selector, el("summary", summary));
  Object.assign(details.dataset, { fold: key, usual: usually ? "open" : "" });
  const fill = () => details.children.length === 1 && details.append(el("div", content()));
  details.addEventListener("toggle", fill);
  if (isOpen(key, usually)) {
    details.open = true;
    fill();
  }
  return details;
}

// A list with a "Show more" button. The URL has `more=KEY` once for each page after the first.
function paged(key, items, size, build, least = 0) {
  const more = el("button.more");
  const box = el("div", more);
  let shown = 0;
  function grow() {
    const added = items.slice(shown, shown += size).map(build);
    more.before(...added);
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    return added[0];
  }
  const pages = () => 1 + addressed().filters.getAll("more").filter((name) => name === key).length;
  more.addEventListener("click", () => {
    grow().querySelector("summary").focus();
    const { filters } = addressed();
    for (let page = pages(); page < shown / size; page++) filters.append("more", key);
    saveView(address(filters));
  });
  do grow(); while (shown < Math.min(items.length, Math.max(least, size * pages())));
  return box;
}

// Indents without parsing, which would round long integers and reorder numeric keys.
function indented(json) {
  let depth = 0;
  const line = (change) => "\n" + "  ".repeat(depth += change);
  return json.replace(/"(?:[^"\\]|\\.)*"|\[\]|\{\}|[[\]{},:]/g, (token) => {
    if (token.length > 1) return token;
    if (token === ":") return ": ";
    if (token === ",") return token + line(0);
    return "[{".includes(token) ? token + line(1) : line(-1) + token;
  });
}

function badge(trial) {
  if (!trial.score) return el("span.badge.warn", "! not answered");
  return trial.score.passed ? el("span.badge.good", "✓ passed") : el("span.badge.bad", "✗ failed");
}

const isWrongTool = (expected, actual) => expected?.[0] !== actual?.[0] || !actual[2];

function callRows(expected, actual, wrong) {
  const row = (selector, bad, title, want, got) =>
    el(bad ? `${selector}.wrong` : selector, el("th", bad ? "✗ " : "", title), el("td", want), el("td", got));
  const other = isWrongTool(expected, actual);
  const name = (call) => (call ? call[0] || el("i", "no name") : el("i", "no call"));
  const rows = [row("tr.tool", other, "tool", name(expected), name(actual))];
  const unreadable = typeof actual?.[1] === "string";
  const [want, got] = [new Map(expected?.[1] ?? []), new Map(unreadable ? [] : actual?.[1] ?? [])];
  for (const key of new Set([...want.keys(), ...got.keys(), ...wrong])) {
    const blank = (text) => !other && !unreadable && el("i", text);
    const bad = wrong.includes(key);
    const absent = blank(bad ? "left out" : "left out, which is accepted");
    rows.push(row("tr", bad, key, want.get(key) ?? blank("not specified"), got.get(key) ?? absent));
  }
  if (unreadable) rows.push(row("tr", true, "not valid JSON", "", actual[1]));
  return rows;
}

function callTable({ score, case: { expect } }) {
  const rows = score.pairs.map(([expected, actual, wrong]) =>
    callRows(expect[score.answer][expected], score.calls[actual], wrong));
  const nothing = el("tr.tool", el("th", "tool"), el("td", el("i", "no call")), el("td", el("i", score.passed ? "no call" : "no usable reply")));
  const title = expect.length > 1 ? `Expected (the closest of ${expect.length} accepted answers)` : "Expected";
  return el("table.calls",
    el("thead", el("tr", el("th"), el("th", title), el("th", "Actual"))),
    el("tbody", rows.length ? rows : nothing));
}

function turn(who, text, calls = [], note = "", failed = false) {
  return el(failed ? "div.turn.failed" : "div.turn", el("small", failed ? "✗ " : "", who), el("div",
    text && prose(who === "result" ? "pre" : "pre.said", text),
    calls.map(([name, args]) => el("pre", `${name ?? "(no name)"}(${args})`)),
    note && el("small", note)));
}

const callText = ([tool, args]) => (args ? `${tool}(${args.map(([name, value]) => `${name}: ${value}`).join(", ")})` : tool);
const answersText = (answers) => answers.map((calls) => calls.map(callText).join(" + ") || "no call").join(", or ");

function turns(trial, indexes) {
  const { score, transcript: { replies, feedback } } = trial;
  return indexes.map((at) => {
    const [text, calls, ending] = replies[at];
    const repair = score && at >= score.steps && (!score.stepOf || at === score.steps);
    const note = ending ? `The reply was ${ending}.` : text || calls.length ? "" : "The reply was empty.";
    // A recorded task can fail because it stops early, and then none of its replies is at fault.
    const failed = score?.passed === 0 && at === score.steps - 1 && score.stepOf?.[at] === score.failedStep;
    return [
      repair && el("h4", `Repair ${at - score.steps + 1}`),
      turn("model", text, calls, note, failed),
      (feedback[at] ?? []).map((result) => turn(calls.length ? "result" : "user", result)),
    ];
  });
}

// With `steps`, the replies are listed under the step that they answered.
function transcript(trial) {
  const { score, transcript: { replies } } = trial;
  const every = [...replies.keys()];
  if (!score?.stepOf) return turns(trial, every);
  return trial.case.steps.map((answers, index) => {
    const own = every.filter((at) => score.stepOf[at] === index + 1);
    const failed = score.failedStep ?? Infinity;
    const [tone, word] = index + 1 < failed ? ["good", "✓ passed"] : index + 1 === failed ? ["bad", "✗ failed"]
      : ["plain", own.length ? "after a repair" : "not reached"];
    return el(`div.step.is-${tone}`,
      el("p", el("b", `Step ${index + 1}`), " ", el(`span.badge.${tone}`, word), " expects ", el("code", answersText(answers))),
      turns(trial, own));
  });
}

function searchList({ transcript: { searches } }) {
  return searches.length > 0 && [el("h4", "How the tools were found"), el("ul.searches", searches.map(([query, found, byModel]) =>
    el("li", byModel ? ["The search ", prose("q", query)] : "The ranking for this conversation", " returned ", found.length ? el("code", found.join(", ")) : "no tool")))];
}

// How a tool was called, as a badge. A call is right only at the step and with the arguments expected.
function calledBadge({ score, case: { expect } }, name) {
  const pairs = score?.pairs.filter(([, actual]) => score.calls[actual]?.[0] === name) ?? [];
  if (!pairs.length) return null;
  if (pairs.some(([expected, actual]) => isWrongTool(expect[score.answer][expected], score.calls[actual]))) {
    return el("span.badge.bad", "called by mistake");
  }
  const wrongArguments = pairs.some(([, actual, wrong]) => wrong.length || typeof score.calls[actual][1] === "string");
  if (wrongArguments) return el("span.badge.bad", "called with wrong arguments");
  return el(score.passed ? "span.badge.good" : "span.badge", "called");
}

function toolList(trial, key) {
  const failedStep = trial.score?.failedStep;
  const answers = failedStep ? trial.case.steps[failedStep - 1] : trial.case.expect;
  const expected = new Set(answers.flat().map(([tool]) => tool));
  return el("ol.tools", toolsOf(trial).map((tool) => el("li", fold("details", `${key}/${tool.name}`, [
    el("code", el("b", tool.name)),
    tool.written !== tool.name && el("span.badge", `written as ${tool.written}`),
    expected.has(tool.written) && el("span.badge", failedStep ? `expected at step ${failedStep}` : "expected"),
    calledBadge(trial, tool.written),
    tool.distractor && el("span.badge", "distractor"),
    tool.cuts.map((cut) => el("small.warn", cut)),
    prose("small", tool.description),
  ], () => el("pre", indented(pool[tool.schema]))))));
}

function facts({ score, usage: [prompt, completion, cost, latency] }) {
  const marks = PARTS.filter(([key]) => score && score[key] !== null)
    .filter(([key]) => key !== "valid_as_shown" || score[key] !== score.valid)
    .map(([key, label]) => el(score[key] ? "span" : "span.bad", `${score[key] ? "✓" : "✗"} ${label}`));
  return el("p.facts", marks,
    prompt !== null && completion !== null && el("span", `${number(prompt)} prompt + ${number(completion)} completion tokens`),
    cost !== null && el("span", "$" + cost.toLocaleString("en-US", { maximumSignificantDigits: 3 })),
    latency !== null && el("span", `${latency} s`));
}

function trialView(trial, open, side) {
  const { score, transcript: { replies, error } } = trial;
  const key = `${trial.case.key}/${trial.rank}.${trial.confirmation ? "c" : ""}${trial.repeat}`;
  const repeated = trial.case.trials.some((other) => other.repeat && !other.confirmation);
  const summary = [
    badge(trial),
    el("b", side ?? variantName(trial.variant)),
    data.models.length > 1 && !side && el("span", trial.model),
    trial.confirmation ? el("span.badge", "confirmation run") : repeated && el("span.muted", `repeat\u00a0${trial.repeat + 1}`),
    score?.faults.length > 0 && el("code.bad", score.faults[0][0]),
    score?.risky === 1 && el("span.badge.bad", "risky call"),
    score?.failedStep && el("span.muted", `at step ${score.failedStep}`),
    score && score.repaired !== null && el("span.badge", score.repaired ? "passed after a repair" : "still failed after a repair"),
  ];
  return fold("details.trial", key, summary, () => [
    error && el("p.notice", error),
    score && el("ul.reasons", score.faults.map(([code, reason]) => el("li", el("code", code), reason))),
    score?.risky === 1 && el("p.small", "This is risky because the model made a wrong call to a tool that declares that it writes or destroys data."),
    score && callTable(trial),
    searchList(trial),
    replies.length > 0 && [el("h4", replies.length > 1 || score?.stepOf ? "Transcript" : "The model's reply"), transcript(trial)],
    facts(trial),
    trial.system && fold("details.prompt.small", `${key}/system`, "The system prompt that was sent", () => turn("system", trial.system)),
    fold("details.shown", `${key}/tools`, `The tools that were sent (${number(toolsOf(trial).length)})`, () => toolList(trial, `${key}/tools`)),
  ], open);
}

// The first failed trial is expanded, or all trials if there are at most two.
function trialList(key, matching, side) {
  const sorted = [...matching].sort((a, b) => a.rank - b.rank || a.confirmation - b.confirmation || a.repeat - b.repeat);
  const firstFailure = sorted.find(missed("passed")) ?? sorted[0];
  return paged(key, sorted, 40, (trial) => trialView(trial, (!side && sorted.length <= 2) || trial === firstFailure, side));
}

function trialsBySide(key, matching, group) {
  if (group?.sides.length !== 2) return trialList(key, matching);
  return el("div.sides", group.sides.map(([variant, model, label], at) => {
    const own = matching.filter((trial) => group.sideOf(trial) === at);
    const name = !group.paired ? "" : group.sides[0][1] === group.sides[1][1] ? variantName(variant) : model;
    return own.length > 0 && trialList(`${key}/${at + 1}`, own, name ? `${label}: ${name}` : label);
  }));
}

function caseBody(testCase, matching, group) {
  const own = { suite: testCase.suite, case: testCase.id };
  const all = testCase.trials.length;
  const roles = { user: "user", assistant: "model", tool: "result" };
  const long = testCase.question.length > 300;
  return [
    el("p.facts",
      anchor(matching.length < all ? `Link to this case, with all ${plural(all, "trial")}` : "Link to this case", own),
      testCase.tags.map((tag) => anchor("#" + tag, { tag })),
      testCase.ordered && el("span", "Calls must be in order"),
      testCase.allow.length > 0 && el("span", `Allowed before the expected call: ${testCase.allow.join(", ")}`),
      testCase.forbid.length > 0 && el("span", `Forbidden: ${testCase.forbid.join(", ")}`)),
    testCase.xfail && el("p.small", `Marked as a known failure: ${testCase.xfail}`),
    group?.notes[testCase.index] && el("p.small", group.notes[testCase.index]),
    testCase.history.map(([role, text, calls]) => turn(roles[role], text, calls)),
    testCase.question && (long || testCase.history.length > 0) && turn("user", testCase.question),
    trialsBySide(testCase.key, matching, group),
  ];
}

function outcomeBadges(matching) {
  return [["failed", "bad", "✗"], ["passed", "good", "✓"], ["error", "warn", "!"]].map(([outcome, tone, sign]) => {
    const [label, test] = OUTCOMES.get(outcome);
    const count = matching.filter(test).length;
    return count > 0 && el(`span.badge.${tone}`, `${sign} ${number(count)} ${label}`);
  });
}

// How each of two sides did, whichever trials are listed.
function sideTallies(testCase, group) {
  return el("span.versus", group.split(testCase).map((own, at) => {
    const answered = own.filter((trial) => trial.score).length;
    const passed = own.filter((trial) => trial.score?.passed).length;
    const tone = !answered ? "warn" : passed === answered ? "good" : passed ? "warn" : "bad";
    const result = !answered ? "not answered" : own.length > 1 ? `${passed}/${answered}` : passed ? "✓" : "✗";
    return [at > 0 && " → ", `${group.sides[at][2]} `, el(`b.${tone}`, result)];
  }));
}

function caseView(testCase, matching, group, open) {
  const versus = group?.sides.length === 2 && group.members.has(testCase.index);
  const marks = (group?.marksOf(testCase) ?? []).map(({ label, tone }) => el(`span.badge.${tone}`, label));
  const risky = matching.filter((trial) => trial.score?.risky === 1).length;
  if (risky) marks.push(el("span.badge.bad", `${number(risky)} risky`));
  const repaired = matching.filter((trial) => trial.score?.repaired === 1).length;
  if (repaired) marks.push(el("span.badge", `${number(repaired)} repaired`));
  if (testCase.xfail) marks.push(el("span.badge", "known failure"));
  const failures = matching.filter(missed("passed"));
  const reason = failures.at(versus ? -1 : 0)?.score.faults[0]?.[1];
  const tools = (answers) => [...new Set(answers.map((calls) => calls.map(([tool]) => tool).join(" + ") || "no call"))].join(" or ");
  const expects = (testCase.steps.length ? testCase.steps : [testCase.expect]).map(tools).join(", then ");
  const side = versus && reason ? `${group.sides[group.sideOf(failures.at(-1))][2]}: ` : "";
  const summary = [
    el("span",
      prose("span.question", clipped(testCase.question || "(No question: the model continues after a tool result.)", 300)),
      el("small", `${testCase.id} · ${side}`, reason ? clipped(reason, 160) : `expects ${expects}`)),
    el("span.marks", marks, versus ? sideTallies(testCase, group) : outcomeBadges(matching)),
  ];
  return fold("details.case", testCase.key, summary, () => caseBody(testCase, matching, group), open);
}
