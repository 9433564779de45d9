// The list, the dialog and the links to them. The address after `#` holds the state of both.

const PAGE_SIZE = 15;

const form = byId("filters");
const dialog = byId("cell");
const FILTERS = [...new FormData(form).keys()];
const EXACT_FILTERS = ["outcome", "cause", "operator", "site", "framework", "row"];

for (const tab of document.getElementsByName("picture")) {
  tab.onchange = () => document.querySelectorAll(".picture").forEach((picture, at) => (picture.hidden = at !== Number(tab.value)));
}

const index = await unpack("index");
const cellsById = new Map(index.cells.map((cell) => [cell.id, cell]));
let matching = [];
let shown = PAGE_SIZE;
let opened = null;

const chosen = () => Object.fromEntries(new FormData(form));

/** What the chosen check made of a cell, or all checks together if none is chosen. */
function atCheck(check, cell) {
  return check ? cell.checks.find(({ name }) => name === check) : cell;
}

function holdsWords(cell, search) {
  cell.text ??= [cell.id, cell.name, cell.site, cell.reason, cell.mentions].join(" ").toLowerCase();
  return search.toLowerCase().split(/\s+/).every((word) => cell.text.includes(word));
}

function matches(cell, filters) {
  const { check, sighting, search } = filters;
  const seen = atCheck(check, cell);
  if (!seen || EXACT_FILTERS.some((name) => filters[name] && cell[name] !== filters[name])) return false;
  if (!holdsWords(cell, search)) return false;
  // The other choices of this filter are the funnel's stages, which are true or false of a cell.
  return !sighting || seen.sighting === sighting || Boolean(cell.sighting && cell[sighting] === true);
}

function address(cell) {
  const state = Object.entries({ ...chosen(), cell }).filter(([, value]) => value);
  return state.length ? `#${new URLSearchParams(state)}` : "#cells";
}

function listItem(cell, check) {
  const { sighting, alarm } = atCheck(check, cell);
  const link = element(
    "a",
    element(
      "span.outcome",
      mark(cell.outcome, alarm),
      element("span", index.outcomes[cell.outcome], check && sighting && element("small", index.sightings[sighting].toLowerCase()), alarm && element("small", "also a false alarm")),
    ),
    element("span.id", cell.id),
    element("span.what", cell.name, " ", element("span.site", cell.site)),
    element("span.why", prose(cell.reason)),
  );
  link.href = address(cell.id);
  return element("li", link);
}

function drawList() {
  const filters = chosen();
  matching = index.cells.filter((cell) => matches(cell, filters));
  byId("list").replaceChildren(...matching.slice(0, shown).map((cell) => listItem(cell, filters.check)));
  const scope = filters.check ? `, with what ${filters.check} made of each` : "";
  byId("matches").textContent = `${matching.length.toLocaleString("en")} of ${counted(index.cells.length, "cell")}${scope}`;
  byId("more").hidden = matching.length <= shown;
}

function filtersChanged() {
  shown = PAGE_SIZE;
  drawList();
  history.replaceState(null, "", address());
}

function neighbour(step) {
  const at = matching.findIndex((cell) => cell.id === opened);
  return at < 0 ? undefined : matching[at + step];
}

async function openCell(id) {
  opened = id;
  const cell = cellsById.get(id);
  const bundle = cell && cell.bundle !== null && (await unpack(`bundle-${cell.bundle}`));
  if (opened !== id) return;
  const view = cell ? cellView(cell, bundle, index) : element("p.empty", "This page does not list this cell.");
  byId("cell-title").textContent = id;
  byId("cell-body").replaceChildren(element("div", view));
  byId("previous").disabled = !neighbour(-1);
  byId("next").disabled = !neighbour(1);
  const onButton = dialog.open && document.activeElement.matches("header button:enabled");
  if (!dialog.open) dialog.showModal();
  byId("cell-body").scrollTop = 0;
  if (!onButton) byId("cell-body").focus();
}

function step(by) {
  const cell = neighbour(by);
  if (!cell) return;
  history.replaceState(null, "", address(cell.id));
  openCell(cell.id);
}

function follow() {
  const state = new URLSearchParams(location.hash.slice(1));
  const filtered = FILTERS.some((name) => state.has(name));
  const before = address();
  for (const name of FILTERS) form.elements[name].value = state.get(name) ?? "";
  // Drawing an unchanged list would remove the link to which the dialog gives the focus back.
  if (address() !== before) {
    shown = PAGE_SIZE;
    drawList();
  }
  if (state.has("cell")) return openCell(state.get("cell"));
  opened = null;
  if (dialog.open) return dialog.close();
  if (filtered) {
    byId("cells").scrollIntoView();
    byId("matches").focus({ preventScroll: true });
  }
}

form.oninput = filtersChanged;
form.onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => {
  form.reset();
  filtersChanged();
};
byId("more").onclick = () => {
  const first = shown;
  shown += 4 * PAGE_SIZE;
  drawList();
  byId("list").children[first].firstChild.focus();
};
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("close").onclick = () => dialog.close();
dialog.onclick = (event) => {
  if (event.target === dialog) dialog.close();
};
dialog.onclose = () => {
  if (dialog.open || opened === null) return;
  opened = null;
  history.replaceState(null, "", address());
};
dialog.onkeydown = (event) => {
  const by = { j: 1, k: -1 }[event.key];
  if (by && !event.ctrlKey && !event.metaKey && !event.altKey) step(by);
};
addEventListener("hashchange", follow);
addEventListener("click", ({ target }) => {
  if (target.matches(".copyable button")) copyBeside(target);
  // A link to the present address changes nothing, so no event would bring the list into view.
  else if (target.closest("a")?.hash === location.hash) follow();
});

drawList();
follow();
