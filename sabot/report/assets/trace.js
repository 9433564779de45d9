// A cell's trace beside its baseline's.

const KINDS = { step_start: "starts", step_end: "hands on", tool: "tool", model: "model", signal: "signal" };
const SIDES = ["Baseline", "With the fault"];

/** Mark each match of `pattern`, an anchor's, with `ins` or `del`. */
function highlighted(text, pattern, tag) {
  if (!pattern) return text;
  const pieces = text.split(new RegExp(`(${pattern})`, "i"));
  return marked(pieces, tag);
}

function marked(pieces, tag) {
  return pieces.map((piece, index) => (index % 2 && piece ? element(tag, piece) : piece));
}

/** Two texts side by side, each cut so that its pieces at odd positions differ from the other's. */
function facing(titles, texts) {
  const side = (pieces, at) => {
    const text = pieces.some(Boolean) ? element("pre", marked(pieces, ["del", "ins"][at])) : element("pre.blank", "(nothing)");
    return element("div", element("h4", titles[at]), showingFirstMark(text));
  };
  return element("div.change", texts.map(side));
}

/** A long text scrolls within its block, and should open at what changed. */
function showingFirstMark(block) {
  requestAnimationFrame(() => {
    const first = block.querySelector("ins, del");
    if (first && first.offsetTop > block.clientHeight - 24) block.scrollTop = first.offsetTop - 48;
  });
  return block;
}

class Trace {
  constructor(bundle, detail) {
    this.bundle = bundle;
    this.detail = detail;
  }

  /** The events of the run with the fault, from the fault on. */
  get faulted() {
    return this.detail.pairs
      .map(([, right]) => right)
      .filter((side) => side && side[0] >= this.detail.landed)
      .map(([seq, number]) => ({ seq, ...this.bundle.events[number] }));
  }

  text(number, faulted = true) {
    const { planted, displaced } = this.detail;
    const text = this.bundle.texts[number];
    if (!text) return element("pre.blank", "(empty)");
    return showingFirstMark(element("pre", faulted ? highlighted(text, planted, "ins") : highlighted(text, displaced, "del")));
  }

  fields(fields, faulted = true) {
    return fields.map(([label, number]) =>
      element("div.field", (label !== "text" || fields.length > 1) && element("span.label", label.replaceAll("_", " ")), this.text(number, faulted)),
    );
  }

  holdsPlanted(fields) {
    const { planted } = this.detail;
    return Boolean(planted) && fields.some(([, number]) => new RegExp(planted, "i").test(this.bundle.texts[number]));
  }

  given(event, faulted = true, title = "Input") {
    if (!event.given.length) return null;
    const holds = faulted && this.holdsPlanted(event.given);
    return fold([title, holds && [" ", element("span.badge.holds", "holds the planted value")]], () => this.fields(event.given, faulted));
  }

  remarks(seq) {
    const { acts, judge } = this.detail;
    return [
      acts.filter((act) => act.seq === seq).map((act) => element("span.badge.act", act.act.replaceAll("_", " "))),
      judge?.noticed && judge.seq === seq && element("span.badge.act", "quoted by the judge"),
    ];
  }

  event(side, faulted) {
    if (!side) return element("div.event.none");
    const [seq, number] = side;
    const event = this.bundle.events[number];
    const planted = event.kind === "fault";
    const heading = element(
      "p.heading",
      element("span.seq", `${seq}`),
      element("b", event.agent),
      planted ? element("span.badge.fault", `${event.name} planted here`) : element("span.kind", KINDS[event.kind]),
      !planted && event.name !== "turn" && element("code", event.name),
      event.check && element("span.badge", "check"),
      faulted && this.remarks(seq),
    );
    const said = event.said.filter(([label]) => label !== "output" || !event.said.some(([other]) => other === "text"));
    const rest = event.said.filter((field) => !said.includes(field));
    const node = element(
      `div.event.${event.kind}`,
      heading,
      this.given(event, faulted),
      this.fields(said, faulted),
      rest.length > 0 && fold("Whole output", () => this.fields(rest, faulted)),
    );
    node.dataset.side = SIDES[Number(faulted)];
    return node;
  }

  pair([left, right]) {
    if (right && right[0] === this.detail.landed) {
      const planted = this.event(right, true);
      planted.append(facing(["Before", "After"], this.detail.change));
      return element("div.planting", planted);
    }
    const kind = left && right && left[1] === right[1] ? "same" : "differs";
    return element(`div.pair.${kind}`, this.event(left, false), this.event(right, true));
  }

  ending(run, faulted) {
    if (!run) return element("div.event", element("p.note", "This run was not made."));
    const result = run.passed !== null && element(`span.badge.${run.passed ? "" : "fault"}`, run.passed ? "task passed" : "task failed");
    const heading = element("p.heading", element("b", `Run ${run.ending.replace("_", " ")}`), result);
    const node = element("div.event.ending", heading, this.fields(run.said, faulted));
    node.dataset.side = SIDES[Number(faulted)];
    return node;
  }

  baselineAlone() {
    const { pairs, endings } = this.detail;
    return element("div.trace.alone", pairs.map(([left]) => this.event(left, false)), this.ending(endings[0], false));
  }

  /** Stretches in which the two runs agree are folded away. */
  sideBySide() {
    const { pairs, endings, left_out: leftOut } = this.detail;
    const acted = new Set(this.detail.acts.map((act) => act.seq));
    const stretches = [];
    for (const pair of pairs) {
      const [left, right] = pair;
      const same = Boolean(left && right) && left[1] === right[1] && !acted.has(right[0]);
      if (stretches.at(-1)?.same !== same) stretches.push({ same, pairs: [] });
      stretches.at(-1).pairs.push(pair);
    }
    const rows = stretches.map((stretch) => {
      const build = () => stretch.pairs.map((pair) => this.pair(pair));
      return stretch.same ? fold(`${counted(stretch.pairs.length, "event")} the same in both`, build) : build();
    });
    return [
      leftOut > 0 && element("p.note", `${counted(leftOut, "event")} far from the fault are left out. sabot show prints the cell.`),
      element(
        "div.trace",
        element("div.pair.sides", SIDES.map((side) => element("h4", side))),
        rows,
        element("div.pair.differs", endings.map((run, side) => this.ending(run, side === 1))),
      ),
    ];
  }
}
