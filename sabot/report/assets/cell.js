// What the dialog says about one cell.

const FACTS = {
  union: "Detected",
  reacted: "Reacted",
  recovered: "Recovered",
  in_view: "In view",
  strict: "Strict",
  false_alarm: "False alarm",
  harmful: "Harmful",
};
const FALSE_ALARM = "The baseline drew an objection here too, so this detection is also a false alarm.";

function part(title, ...content) {
  return element("section", element("h3", title), content);
}

function verdict(cell, names) {
  return element(
    "div.verdict",
    element("p", mark(cell.outcome, cell.alarm), element("b", `${names.outcomes[cell.outcome]}.`), element("span", prose(cell.reason))),
    cell.alarm && element("p.alarming", FALSE_ALARM),
  );
}

function scores(cell) {
  const known = Object.entries(FACTS).filter(([fact]) => cell[fact] !== null);
  const labels = known.map(([fact, name]) => element(`li.${cell[fact] ? "yes" : ""}`, `${name} `, element("b", cell[fact] ? "yes" : "no")));
  return cell.sighting && part("In the tables", element("ul.labels", labels));
}

function fault(cell, detail) {
  const planted = element("p.planted", element("b", cell.name), " at ", element("code", cell.site), ". ", detail.note);
  if (detail.values && !detail.note.includes(detail.values)) planted.append(` (${detail.values})`);
  if (!detail.landed) planted.prepend("Planned: ");
  return planted;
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
function checkCard({ name, sighting, alarm }, trace, names) {
  const events = trace.faulted.filter((event) => event.check === name);
  // The request to a check's model says more exactly what it read than its step's input does.
  const inputs = [...events.filter((event) => event.kind === "model"), ...events].filter((event) => event.given.length);
  const saw = inputs.find((event) => trace.holdsPlanted(event.given)) ?? inputs[0];
  const answer = events.find((event) => event.seq >= (saw?.seq ?? 0) && isAnswer(event));
  return element(
    "div.checked",
    element(
      "p.heading",
      sighting && mark(sighting, alarm),
      element("b", name),
      element("span.kind", sighting ? names.sightings[sighting].toLowerCase() : "holds the fault"),
      alarm && element("span.badge.alarming", "false alarm"),
    ),
    sighting === "unreached" && element("p.note", "The trace shows no turn of it after the fault."),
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

/** The weakness that an escape belongs to, with the part of the summary's remedy that is about it. */
function weakness(cell) {
  const entry = [...document.querySelectorAll("[data-weakness]")].find((item) => item.dataset.weakness === cell.cause);
  if (!entry) return null;
  const remedy = entry.querySelector(".remedy") ?? byId("find-fixes");
  const copy = remedy?.cloneNode(true);
  copy?.removeAttribute("id");
  for (const each of copy?.querySelectorAll("[data-cells]") ?? []) {
    if (!JSON.parse(each.dataset.cells).includes(cell.id)) each.remove();
  }
  return part("The weakness", element("p", [...entry.querySelector("h3").cloneNode(true).childNodes]), copy);
}

function cellView(cell, bundle, names) {
  const commands = cell.commands.length > 0 && part("In a terminal", cell.commands.map(copyable));
  if (!bundle) return [verdict(cell, names), element("p.empty", "This page does not hold this cell's trace."), weakness(cell), commands];
  const detail = bundle.cells[cell.id];
  const trace = new Trace(bundle, detail);
  const checks = cell.checks.map((check) => checkCard(check, trace, names));
  const main = [
    detail.answers && part("The baseline's answer", element("div.answers", facing(["Expected", "Given"], detail.answers))),
    detail.deliveries && part("What was delivered", element("div.deliveries", facing(SIDES, detail.deliveries))),
    detail.endings[1] ? part("The trace", trace.sideBySide()) : part("The baseline's trace", trace.baselineAlone()),
  ];
  const aside = [
    detail.landed && cell.outcome !== "excluded" && part("The checks", checks.length ? element("div.checks", checks) : element("p", "No check took part.")),
    detail.judge && judgement(detail.judge, detail.planted),
    weakness(cell),
    commands,
    scores(cell),
  ].filter(Boolean);
  return [verdict(cell, names), fault(cell, detail), element("div.panes", element("div", main), aside.length > 0 && element("aside", aside))];
}
