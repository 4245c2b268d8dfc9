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
  <label><input type="checkbox" id="frame"> The frame's own</label>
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

// Without the frame's own micro-threads. Their children move up.
function folded({name, nodes}) {
  if (byId("frame").checked) return nodes;
  if (name === "master" || name === "span exporter") return [];
  const lineage = [], aboveWorker = new Set();
  for (const node of nodes) {
    lineage.length = node.depth;
    if (node.name === "worker") lineage.forEach(ancestor => aboveWorker.add(ancestor));
    lineage.push(node);
  }
  const shownAbove = [0];
  return nodes.flatMap(node => {
    const depth = shownAbove[node.depth] ?? 0, isOwn = node.frame || aboveWorker.has(node);
    shownAbove[node.depth + 1] = depth + (isOwn ? 0 : 1);
    return isOwn ? [] : [{...node, depth}];
  });
}

// From the text of /metrics: for each route and each backend, its totals over all workers.
function readTraffic(text) {
  const routes = new Map(), backends = new Map();
  const serversFaults = /^(UNKNOWN|DEADLINE_EXCEEDED|RESOURCE_EXHAUSTED|UNIMPLEMENTED|INTERNAL|UNAVAILABLE|DATA_LOSS)$/;
  for (const [, name, pairs, number] of text.matchAll(/^mt_((?:route|http|grpc_server|backend)_\w+)\{(.*)\} (\S+)$/gm)) {
    const labels = {};
    for (const [, key, value] of pairs.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)) labels[key] = value.replace(/\\(.)/g, "$1");
    const route = labels.route ?? labels.method, isFramed = route === "", value = Number(number);
    const [all, key] = name.startsWith("backend_") ? [backends, labels.backend] : [routes, (labels.listener + " " + route).trim()];
    if (!all.has(key)) all.set(key, {count: 0, errors: 0, buckets: {}});
    const sum = all.get(key), isShed = isFramed && name === "route_shed_total";
    if (name.endsWith("_seconds_bucket")) sum.buckets[labels.le] = (sum.buckets[labels.le] ?? 0) + value;
    if (isShed || /^(route_duration_seconds_count|http_responses_total|grpc_server_calls_total|backend_calls_total)$/.test(name))
      sum.count += value;
    if (isShed || name === "backend_failed_total" || (isFramed && name === "route_failed_total") ||
        (name === "http_responses_total" && labels.status >= 500) ||
        (name === "grpc_server_calls_total" && serversFaults.test(labels.code))) sum.errors += value;
  }
  return {routes, backends};
}

// Rates and latencies are of the time since the last look. With no traffic in it, latencies are of all time.
function trafficSection(title, kind, now, before) {
  const rows = [...now[kind]].filter(([, sum]) => sum.count > 0).map(([name, sum]) => {
    const old = before?.[kind].get(name) ?? {count: 0, errors: 0, buckets: {}};
    const rate = key => before ? (Math.max(0, sum[key] - old[key]) / (now.time - before.time)).toFixed(1) : "";
    const base = sum.buckets["+Inf"] > (old.buckets["+Inf"] ?? 0) ? old.buckets : {};
    const within = bound => sum.buckets[bound] - (base[bound] ?? 0);
    const bounds = Object.keys(sum.buckets).filter(bound => bound !== "+Inf").sort((one, other) => one - other);
    const percentile = share => {
      if (!(within("+Inf") > 0)) return "";
      const bound = bounds.find(one => within(one) >= share * within("+Inf"));
      return bound === undefined ? "> " + bounds.at(-1) + " s" : "≤ " + (bound >= 1 ? bound + " s" : +(bound * 1000).toFixed(3) + " ms");
    };
    const errors = Object.assign(number(rate("errors")), rate("errors") > 0 ? {className: "number bad"} : {});
    return make("tr", {}, cell(name), number(rate("count")), errors, number(percentile(.5)), number(percentile(.99)),
                number(sum.count), number(sum.errors));
  });
  if (rows.length === 0) return [];
  return [make("h2", {}, title + "s"), table("", [title], ["Calls/s", "Errors/s", "Median", "p99", "Calls", "Errors"], rows)];
}

function schedulerSection(one) {
  const nodes = folded(one);
  if (!one.stuck && nodes.length === 0) return "";
  const body = one.stuck
    ? make("div", {}, make("p", {className: "bad"}, "Stuck: " + one.stuck), make("pre", {}, one.stuck_in.join("\n")))
    : table("tree", ["Micro-thread", "Waits in"], ["For", "Timer in", "Deadline in", "Stack"], nodes.flatMap(nodeRows));
  const count = one.stuck ? "" : " " + one.micro_threads.toLocaleString("en") + " micro-threads";
  return make("section", {}, make("h2", {}, one.name, make("small", {}, count)), body);
}

let last = null;
async function refresh() {
  try {
    const response = await fetch("threads?format=json&stacks=" + byId("stacks").checked);
    if (!response.ok) throw new Error(await response.text());
    const metrics = await fetch("metrics");
    if (!metrics.ok) throw new Error(await metrics.text());
    const now = {...await response.json(), ...readTraffic(await metrics.text()), time: performance.now() / 1000};
    const workers = table("", ["Worker", "State", "CPU"], ["Requests/s", "Connections", "In flight", "Requests", "Shed", "Failed"],
                          now.workers.map((worker, index) => workerRow(worker, index, now, last)));
    byId("live").replaceChildren(make("h2", {}, "Workers"), workers, ...trafficSection("Route", "routes", now, last),
                                 ...trafficSection("Backend", "backends", now, last), ...now.schedulers.map(schedulerSection));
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
byId("stacks").onchange = byId("frame").onchange = refresh;
</script>
</html>
)html";

}  // namespace mt::detail::frame
