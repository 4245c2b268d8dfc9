// All that comes from the server goes into the page as text nodes, never as markup.

#include <sync_frame/internal/admin/admin_pages.h>

namespace mt::detail::frame {

constexpr std::string_view dashboard = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Micro-threads</title>
<style>
  :root { color-scheme: light dark; font: 14px/1.45 system-ui, sans-serif; }
  body { max-width: 76rem; margin: 1.5rem auto; padding: 0 1rem; }
  header { display: flex; flex-wrap: wrap; gap: .4rem 1.2rem; align-items: baseline; }
  h1 { font-size: 1.3rem; margin: 0 auto 0 0; }
  h2 { font-size: 1rem; margin: 1.6rem 0 .3rem; }
  table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
  th, td { text-align: left; vertical-align: top; padding: .2rem .6rem; border-bottom: 1px solid #8884; }
  th, small { color: GrayText; font-weight: normal; }
  td { overflow-wrap: anywhere; }
  .tree { table-layout: fixed; }
  .tree th:nth-child(-n+2) { width: 30%; }
  .number { text-align: right; white-space: nowrap; }
  .bad { color: #e0382b; font-weight: 600; }
  pre { margin: .2rem 0; font-size: 12px; white-space: pre-wrap; overflow-wrap: anywhere; }
  meter { width: 6rem; margin-right: .5rem; }
</style>
<header>
  <h1>Micro-threads</h1>
  <label><input type="checkbox" id="stacks"> Backtraces</label>
  <label><input type="checkbox" id="paused"> Pause</label>
  <a href="metrics">Metrics</a>
  <a href="threads?stacks=true">As text</a>
  <a href="trace?for=1s">Trace 1 s</a>
</header>
<p id="trouble" class="bad" role="alert" hidden></p>
<main id="live"></main>
<script>
"use strict";
const byId = id => document.getElementById(id);
function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) node.append(child);
  return node;
}
const cell = (...children) => make("td", {}, ...children);
const number = value => make("td", {className: "number"}, value.toLocaleString("en"));
const time = s => s === null ? "" : s >= 1 ? s.toFixed(1) + " s" : (s * 1000).toFixed(1) + " ms";
function table(className, words, numbers, rows) {
  const heads = [...words.map(text => make("th", {}, text)),
                 ...numbers.map(text => make("th", {className: "number"}, text))];
  const node = make("table", {className}, make("tr", {}, ...heads));
  for (const row of rows) node.append(row);
  return node;
}

function workerRow(worker, index, now, before) {
  const cpu = view => view.schedulers.find(one => one.name === "worker " + index)?.cpu_time;
  const rate = read => before ? Math.max(0, (read(now) - read(before)) / (now.time - before.time)) : NaN;
  const busy = Math.min(1, rate(cpu));
  const perSecond = rate(view => view.workers[index]?.requests);
  return make("tr", {}, cell("worker " + index),
    make("td", {className: worker.state === "ready" ? "" : "bad"}, worker.state),
    isNaN(busy) ? cell() : cell(make("meter", {value: busy}), Math.round(busy * 100) + "%"),
    number(isNaN(perSecond) ? "" : Math.round(perSecond)), number(worker.connections),
    number(worker.in_flight), number(worker.requests), number(worker.shed), number(worker.failed));
}

function nodeRows(node) {
  const indent = "padding-left: " + (.6 + 1.2 * Math.min(node.depth, 12)) + "rem";
  const who = make("td", {style: indent}, node.count > 1 ? make("b", {}, node.count.toLocaleString("en") + " × ") : "",
                   node.name || "micro-thread", make("small", {}, " #" + node.id));
  const what = (node.operation || node.state) + " " + node.subjects.join(", ") + (node.cancelled ? " (cancelled)" : "");
  const row = make("tr", {}, who, cell(what), number(node.operation ? time(node.waited) : ""),
    number(time(node.timer)), number(time(node.deadline)), number(node.stack_used ? node.stack_used / 1024 + " KiB" : ""));
  if (node.backtrace.length === 0) return [row];
  return [row, make("tr", {}, make("td", {colSpan: 6, style: indent}, make("pre", {}, node.backtrace.join("\n"))))];
}

function schedulerSection(one) {
  const body = one.stuck
    ? make("div", {}, make("p", {className: "bad"}, "Stuck: " + one.stuck), make("pre", {}, one.stuck_in.join("\n")))
    : table("tree", ["Micro-thread", "Waits in"], ["For", "Timer in", "Deadline in", "Stack"], one.nodes.flatMap(nodeRows));
  const count = one.stuck ? "" : " " + one.micro_threads.toLocaleString("en") + " micro-threads";
  return make("section", {}, make("h2", {}, one.name, make("small", {}, count)), body);
}

let last = null;
async function refresh() {
  try {
    const response = await fetch("threads?format=json&stacks=" + byId("stacks").checked);
    if (!response.ok) throw new Error(await response.text());
    const now = {...await response.json(), time: performance.now() / 1000};
    const workers = table("", ["Worker", "State", "CPU"], ["Requests/s", "Connections", "In flight", "Requests", "Shed", "Failed"],
                          now.workers.map((worker, index) => workerRow(worker, index, now, last)));
    byId("live").replaceChildren(make("h2", {}, "Workers"), workers, ...now.schedulers.map(schedulerSection));
    byId("trouble").hidden = true;
    last = now;
  } catch (error) {
    Object.assign(byId("trouble"), {hidden: false, textContent: "No fresh data: " + error.message});
  }
}
(async () => {
  for (;;) {
    if (!last || !(byId("paused").checked || document.hidden)) await refresh();
    await new Promise(resume => setTimeout(resume, 2000));
  }
})();
byId("stacks").onchange = refresh;
</script>
</html>
)html";

}  // namespace mt::detail::frame
