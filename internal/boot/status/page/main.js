// The page around the list: counts, search, the URL and the server's pulse.

import { List } from "./list.js";
import { poll } from "./poll.js";
import { age, clock, setText } from "./text.js";

const byId = (id) => document.getElementById(id);
const list = new List(byId("machines"));
const filters = [...byId("filters").children];
const search = byId("search");
const title = document.title;

let view;
let report;
let receivedAt;

function viewInURL() {
  const query = new URLSearchParams(location.search);
  const state = filters.find((button) => button.value === query.get("state"))?.value ?? "";
  return { state, search: query.get("q") ?? "" };
}

function show(next) {
  view = next;
  for (const button of filters) button.setAttribute("aria-pressed", button.value === view.state);
  if (search.value !== view.search) search.value = view.search;
  list.filter(view);
  drawCounts();
}

function choose(change) {
  show({ ...view, ...change });
  scrollTo(0, 0);
  const query = new URLSearchParams();
  if (view.state) query.set("state", view.state);
  if (view.search) query.set("q", view.search);
  history.replaceState(null, "", query.size > 0 ? `?${query}` : location.pathname);
}

const count = (state) => report.machines.filter((machine) => state === "" || machine.state === state).length;

function drawCounts() {
  if (!report) return;
  const total = count("");
  for (const button of filters) {
    const n = count(button.value);
    setText(button.firstElementChild, String(n));
    button.classList.toggle("none", n === 0);
    button.style.setProperty("--share", n / Math.max(total, 1));
  }
  const shown = list.shown;
  byId("empty").hidden = total > 0;
  byId("unmatched").hidden = total === 0 || shown > 0;
  setText(byId("shown"), `${shown < total ? `${shown} of ` : ""}${total} ${total === 1 ? "machine" : "machines"}`);
}

function onReport(next) {
  report = next;
  receivedAt = Date.now();
  list.update(report, view);
  drawCounts();
  document.body.className = "live";
  byId("outage").hidden = true;
  setText(byId("fault"), "");
  setText(byId("pulse"), `Live · ${clock(Date.parse(report.at))} UTC`);
  document.title = count("stalled") ? `${count("stalled")} stalled · ${title}` : title;
}

function onFault(message) {
  document.body.className = "stale";
  byId("outage").hidden = false;
  setText(byId("fault"), message);
  const since = report && `This is how things stood at ${clock(Date.parse(report.at))} UTC, ${age(Date.now() - receivedAt)} ago. `;
  setText(byId("staleness"), `${since ?? ""}Still trying.`);
  setText(byId("pulse"), "Not live");
  document.title = `Not live · ${title}`;
}

for (const button of filters) {
  button.addEventListener("click", () => choose({ state: button.value === view.state ? "" : button.value }));
}
search.addEventListener("input", () => choose({ search: search.value }));
byId("reset").addEventListener("click", () => {
  choose({ state: "", search: "" });
  filters[0].focus();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
  search.select();
});

setText(byId("host"), location.host);
show(viewInURL());
poll(onReport, onFault);
