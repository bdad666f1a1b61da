// One case and its trials as elements. Text only ever enters the page as text nodes.

const DISGUISING = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const spelled = (text) => text.replace(DISGUISING, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
const number = (value) => value.toLocaleString("en-US");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const clipped = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
const address = (filters) => "#cases?" + new URLSearchParams(filters);

function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child) element.append(typeof child === "string" ? spelled(child) : child);
  }
  return element;
}

const anchor = (text, filters) => Object.assign(el("a", text), { href: address(filters) });
const prose = (selector, text) => Object.assign(el(selector, text), { dir: "auto" });

// Its content is built when it is first opened.
function fold(selector, summary, content, open = false) {
  const details = el(selector, el("summary", summary));
  const fill = () => details.children.length === 1 && details.append(el("div", content()));
  details.addEventListener("toggle", fill);
  if (open) {
    details.open = true;
    fill();
  }
  return details;
}

function paged(items, size, build) {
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
  more.addEventListener("click", () => grow().querySelector("summary").focus());
  grow();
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

function callRows(expected, actual, wrong) {
  const row = (selector, bad, title, want, got) =>
    el(bad ? `${selector}.wrong` : selector, el("th", bad ? "✗ " : "", title), el("td", want), el("td", got));
  const other = expected?.[0] !== actual?.[0];
  const name = (call) => (call ? call[0] || el("i", "no name") : el("i", "no call"));
  const rows = [row("tr.tool", other, "tool", name(expected), name(actual))];
  const unreadable = typeof actual?.[1] === "string";
  const [want, got] = [new Map(expected?.[1] ?? []), new Map(unreadable ? [] : actual?.[1] ?? [])];
  for (const key of new Set([...want.keys(), ...got.keys(), ...wrong])) {
    const blank = (text) => !other && !unreadable && el("i", text);
    const bad = wrong.includes(key);
    const absent = blank(bad ? "left out" : "left out, which is accepted");
    rows.push(row("tr", bad, key, want.get(key) ?? blank("not listed"), got.get(key) ?? absent));
  }
  if (unreadable) rows.push(row("tr", true, "unreadable", "", actual[1]));
  return rows;
}

function callTable({ score, case: { expect } }) {
  const rows = score.pairs.map(([expected, actual, wrong]) =>
    callRows(expect[score.answer][expected], score.calls[actual], wrong));
  const nothing = el("tr.tool", el("th", "tool"), el("td", el("i", "no call")), el("td", el("i", score.passed ? "no call" : "a broken reply")));
  const title = expect.length > 1 ? `Expected (the nearest of ${expect.length} answers)` : "Expected";
  return el("table.calls",
    el("thead", el("tr", el("th"), el("th", title), el("th", "Actual"))),
    el("tbody", rows.length ? rows : nothing));
}

function turn(who, text, calls = [], note = "") {
  return el("div.turn", el("small", who), el("div",
    text && prose(who === "result" ? "pre" : "pre.said", text),
    calls.map(([name, args]) => el("pre", `${name ?? "(no name)"}(${args})`)),
    note && el("small", note)));
}

function transcript(trial) {
  const { replies, feedback } = trial.transcript;
  return replies.map(([text, calls, ending], step) => [
    trial.score && step >= trial.score.steps && el("h4", `Repair ${step - trial.score.steps + 1}`),
    turn("model", text, calls, ending ? `The reply was ${ending}.` : text || calls.length ? "" : "An empty reply."),
    (feedback[step] ?? []).map((result) => turn("result", result)),
  ]);
}

function toolList(trial) {
  const expected = new Set(trial.case.expect.flat().map(([tool]) => tool));
  const called = new Set(trial.score?.calls.map(([tool]) => tool));
  return el("ol.tools", toolsOf(trial).map((tool) => el("li", fold("details", [
    el("code", el("b", tool.name)),
    tool.written !== tool.name && el("span.badge", `written as ${tool.written}`),
    expected.has(tool.written) && el("span.badge.good", "expected"),
    called.has(tool.written) && el(expected.has(tool.written) ? "span.badge.good" : "span.badge.bad", "called"),
    tool.distractor && el("span.badge", "distractor"),
    prose("small", tool.description),
  ], () => el("pre", indented(pool[tool.schema]))))));
}

function facts({ score, usage: [prompt, completion, cost, latency] }) {
  const marks = PARTS.filter(([key]) => score && score[key] !== null)
    .map(([key, label]) => el(score[key] ? "span" : "span.bad", `${score[key] ? "✓" : "✗"} ${label}`));
  return el("p.facts", marks,
    prompt !== null && completion !== null && el("span", `${number(prompt)} + ${number(completion)} tokens`),
    cost !== null && el("span", "$" + cost.toLocaleString("en-US", { maximumSignificantDigits: 3 })),
    latency !== null && el("span", `${latency} s`));
}

function trialView(trial, open) {
  const { score, transcript: { replies, error } } = trial;
  const summary = [
    badge(trial),
    el("b", trial.variant),
    data.models.length > 1 && el("span", trial.model),
    trial.case.trials.some((other) => other.repeat) && el("span.muted", `repeat ${trial.repeat}`),
    score?.faults.length > 0 && el("code.bad", score.faults[0][0]),
    score && score.repaired !== null && el("span.badge", score.repaired ? "then repaired" : "not repaired"),
  ];
  return fold("details.trial", summary, () => [
    error && el("p.notice", error),
    score && el("ul.reasons", score.faults.map(([code, reason]) => el("li", el("code", code), reason))),
    score && callTable(trial),
    replies.length > 0 && [el("h4", replies.length > 1 ? "Transcript" : "Reply, as it arrived"), transcript(trial)],
    facts(trial),
    trial.system && fold("details.prompt.small", "The system message as it was sent", () => turn("system", trial.system)),
    fold("details.shown", `The ${plural(pool[trial.view].length, "tool")} as the model saw them`, () => toolList(trial)),
  ], open);
}

function caseBody(each, matching) {
  const own = { suite: each.suite, case: each.id };
  const sorted = [...matching].sort((a, b) => a.rank - b.rank || a.repeat - b.repeat);
  const telling = sorted.find(missed("passed")) ?? sorted[0];
  const roles = { user: "user", assistant: "model", tool: "result" };
  const long = each.question.length > 300;
  return [
    el("p.facts",
      anchor(matching.length < each.trials.length ? `Link to this case, with all ${each.trials.length} trials` : "Link to this case", own),
      each.tags.map((tag) => anchor("#" + tag, { tag })),
      each.ordered && el("span", "Calls must be in order"),
      each.allow.length > 0 && el("span", `May call first: ${each.allow.join(", ")}`),
      each.forbid.length > 0 && el("span", `Forbidden: ${each.forbid.join(", ")}`)),
    each.history.map(([role, text, calls]) => turn(roles[role], text, calls)),
    each.question && (long || each.history.length > 0) && turn("user", each.question),
    paged(sorted, 40, (trial) => trialView(trial, sorted.length <= 2 || trial === telling)),
  ];
}

function caseView(each, matching, open) {
  const count = (outcome) => matching.filter(OUTCOMES.get(outcome)[1]).length;
  const marks = [["failed", "bad", "✗"], ["passed", "good", "✓"], ["error", "warn", "!"]].map(
    ([outcome, tone, sign]) => count(outcome) > 0
      && el(`span.badge.${tone}`, `${sign} ${number(count(outcome))} ${OUTCOMES.get(outcome)[0]}`));
  const reason = matching.find(missed("passed"))?.score.faults[0]?.[1];
  const answers = each.expect.map((calls) => calls.map(([tool]) => tool).join(" + ") || "no call");
  const summary = [
    el("span",
      prose("span.question", clipped(each.question || "(The model goes on from a tool's result.)", 300)),
      el("small", `${each.id} · `, reason ? clipped(reason, 160) : `expects ${[...new Set(answers)].join(" or ")}`)),
    el("span.marks", marks),
  ];
  return fold("details.case", summary, () => caseBody(each, matching), open);
}
