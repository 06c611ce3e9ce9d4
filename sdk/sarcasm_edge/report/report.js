// Searches, filters, sorts and pages the report's texts. Data reaches the page only as textContent.
"use strict";
const PAGE = 50;
const [NUMBER, OUTCOME, SCORE, GROUP, TEXT, NOTE, OWN] = [0, 1, 2, 3, 4, 5, 6]; // a row's fields
const NAMES = { flagged: "Flagged", "near miss": "Near miss", sincere: "Sincere", unsure: "Not judged" };
const VIEWS = {
  "Flagged and near misses": ["flagged", "near miss"],
  Flagged: ["flagged"],
  "Near misses": ["near miss"],
  "Other sincere texts": ["sincere"],
  "Not judged": ["unsure"],
  Everything: Object.keys(NAMES),
};
const byId = (id) => document.getElementById(id);
const { columns, groups, rows } = JSON.parse(byId("data").textContent);
const [search, show, group] = ["search", "show", "group"].map(byId);
const headings = [["Row", NUMBER], ["Result", OUTCOME], ["Score", SCORE], ["Text", TEXT]].concat(
  columns.map((name, index) => [name, OWN + index]),
);
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });
let [sorted, found, first] = [rows, [], 0];

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function textOf(row) {
  return typeof row[TEXT] === "string" ? row[TEXT] : row[TEXT].map(([piece]) => piece).join("");
}

function searchable(row) {
  return (row.searchable ??= [textOf(row), ...row.slice(OWN)].join("\n").toLowerCase());
}

function sortBy(field, heading) {
  const before = heading.ariaSort ?? (field === SCORE ? "ascending" : "descending");
  const sign = before === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const keyed = rows.map((row) => [field === TEXT ? textOf(row) : (row[field] ?? ""), row]);
  const filled = keyed.filter(([key]) => key !== "");
  const compare = filled.every(([key]) => Number.isFinite(+key)) ? (a, b) => a - b : collator.compare;
  filled.sort(([a], [b]) => sign * compare(a, b));
  sorted = filled.concat(keyed.filter(([key]) => key === "")).map(([, row]) => row);
  filter();
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const [outcomes, chosen] = [VIEWS[show.value], group.selectedIndex - 1];
  found = sorted.filter(
    (row) =>
      outcomes.includes(row[OUTCOME]) &&
      (chosen < 0 || row[GROUP] === chosen) &&
      words.every((word) => searchable(row).includes(word)),
  );
  draw(0);
}

function draw(start) {
  first = start;
  const body = document.querySelector("#texts tbody");
  body.replaceChildren();
  for (const row of found.slice(first, first + PAGE)) {
    const line = add(body, "tr");
    add(line, "td", row[NUMBER]);
    add(line, "td", NAMES[row[OUTCOME]], `result ${row[OUTCOME].replace(" ", "-")}`);
    add(line, "td", row[SCORE]?.toFixed(2) ?? "");
    const cell = add(line, "td", "", "said");
    const text = add(cell, "div", "", "text");
    for (const piece of typeof row[TEXT] === "string" ? [[row[TEXT]]] : row[TEXT]) add(text, "span", ...piece);
    if (row[NOTE]) add(cell, "small", row[NOTE]);
    for (const value of row.slice(OWN)) add(add(line, "td", "", "own"), "div", value, "text");
  }
  const [from, to, total] = [first + 1, first + body.rows.length, found.length].map((n) => n.toLocaleString("en"));
  const hint = show.value === "Everything" ? "" : " Try showing everything.";
  byId("count").textContent = found.length ? `${from} to ${to} of ${total}` : `No text matches.${hint}`;
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= found.length;
}

function turn(pages) {
  draw(first + pages * PAGE);
  if (byId("texts").getBoundingClientRect().top < 0) byId("texts").scrollIntoView();
}

const header = add(document.querySelector("#texts thead"), "tr");
for (const [name, field] of headings) {
  const heading = add(header, "th");
  if (field === SCORE) heading.ariaSort = "descending";
  add(heading, "button", name).addEventListener("click", () => sortBy(field, heading));
}
for (const name of Object.keys(VIEWS)) add(show, "option", name);
if (!VIEWS[show.value].includes(rows[0]?.[OUTCOME])) show.value = "Everything";
for (const name of ["All", ...groups]) add(group, "option", name);
group.parentNode.hidden = !groups.length;
for (const control of [search, show, group]) control.addEventListener("input", filter);
byId("previous").addEventListener("click", () => turn(-1));
byId("next").addEventListener("click", () => turn(1));
byId("texts").hidden = false;
filter();
