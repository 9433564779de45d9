// What the dialog says about one cell.

const FACTS = {
  union: "Detected",
  reacted: "Reacted",
  recovered: "Recovered",
  in_view: "In view",
  strict: "Strict",
  false_alarm: "False alarm",
  harmful: "Harmful",
  crashed: "Crashed",
};
const ALWAYS_SHOWN = ["union", "reacted", "recovered"];

function part(title, ...content) {
  return element("section", element("h3", title), content);
}

function verdict(cell) {
  const facts = Object.entries(FACTS)
    .filter(([fact]) => cell[fact] !== null || ALWAYS_SHOWN.includes(fact))
    .map(([fact, name]) => element(`li.${cell[fact] ? "yes" : ""}`, `${name} `, element("b", { true: "yes", false: "no", null: "unknown" }[cell[fact]])));
  const rated = ["caught", "missed", "unseen"].includes(cell.outcome);
  return element(
    "div.verdict",
    element("p", mark(cell.outcome, cell.escaped), cell.escaped && element("b", "Escaped."), element("span", cell.why)),
    rated && element("ul.labels", facts),
  );
}

function plantedChange(cell, detail) {
  const side = (title, pieces, tag) =>
    element("div", element("h4", title), pieces.some(Boolean) ? element("pre", marked(pieces, tag)) : element("pre.blank", "(nothing)"));
  return part(
    "The fault",
    element("p", element("b", cell.name), " at ", element("code", cell.site), ". ", detail.note),
    detail.values && !detail.note.includes(detail.values) && element("p.note", `Anchors: ${detail.values}`),
    detail.change && element("div.change", side("Before", detail.change[0], "del"), side("After", detail.change[1], "ins")),
  );
}

function remarksOf(name, { acts, flags, planted }) {
  const remark = (label, { seq, quotes_fault: quotes }, text) =>
    element(
      "li",
      element("span.badge.act", label),
      ` event ${seq}${quotes ? ", quotes the fault" : ""}`,
      text && element("p", highlighted(text, planted, "ins")),
    );
  const own = acts.filter((act) => act.check === name);
  return element(
    "ul.remarks",
    // A retry has the event and the reason of the rejection before it.
    own.map((act, at) => remark(act.act.replaceAll("_", " "), act, own[at - 1]?.seq !== act.seq && act.reason)),
    flags.filter((flag) => flag.check === name).map((flag) => remark("FLAGS", flag, flag.text)),
  );
}

function isAnswer(event) {
  if (event.kind === "signal") return event.name !== "route";
  return event.kind !== "tool" && event.said.length > 0 && !event.said.some(([label]) => label === "tool_calls");
}

/** The turn in which a check met the fault, or else its first, and all its acts and flags. */
function checkCard([name, outcome], trace, names) {
  const events = trace.faulted.filter((event) => event.check === name);
  // The request to a check's model says more exactly what it read than its step's input does.
  const inputs = [...events.filter((event) => event.kind === "model"), ...events].filter((event) => event.given.length);
  const saw = inputs.find((event) => trace.holdsPlanted(event.given)) ?? inputs[0];
  const answer = events.find((event) => event.seq >= (saw?.seq ?? 0) && isAnswer(event));
  return element(
    "div.checked",
    element("p.heading", mark(outcome), element("b", name), element("span.kind", names[outcome].toLowerCase())),
    !events.length && element("p.note", "It left no event after the fault."),
    saw && trace.given(saw, true, "What it saw"),
    answer && [
      element("h4", `What it said at event ${answer.seq}`),
      answer.kind === "signal" && element("code", answer.name),
      trace.fields(answer.said),
    ],
    remarksOf(name, trace.detail),
  );
}

function judgement(judge, planted) {
  let finding = "found no sign that anyone noticed the fault.";
  if (judge.excluded) finding = `gave no usable judgement (${judge.excluded}).`;
  else if (judge.discounted) finding = `claimed that the fault was noticed, which does not count: ${judge.discounted}.`;
  else if (judge.noticed) finding = `found that ${judge.component} noticed the fault, at event ${judge.seq}:`;
  return part(
    "The judge",
    element("p", element("code", judge.name), ` ${finding}`),
    judge.noticed && element("blockquote", highlighted(judge.quote, planted, "ins")),
  );
}

function cellView(cell, bundle, names) {
  const commands = cell.commands.length > 0 && part("Run it again", cell.commands.map(copyable));
  if (!bundle) return [verdict(cell), element("p.empty", "This page does not hold this cell's trace."), commands];
  const detail = bundle.cells[cell.id];
  const { advice, judge } = detail;
  const trace = new Trace(bundle, detail);
  const checks = cell.checks.map((check) => checkCard(check, trace, names));
  return [
    verdict(cell),
    plantedChange(cell, detail),
    cell.outcome !== "excluded" && part("The checks", checks.length ? element("div.checks", checks) : element("p", "No check took part.")),
    judge && judgement(judge, detail.planted),
    element(
      "div.remedies",
      advice && part("The fix", element("div.fix", fold([element("code", advice.guard), ` ${advice.why}`], () => copyable(advice.code)))),
      commands,
    ),
    part("The trace", trace.sideBySide()),
  ];
}
