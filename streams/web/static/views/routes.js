import { toView } from "../address.js";
import { axis, chart, colour, middles } from "../charts.js";
import { h } from "../dom.js";
import { count, number, span } from "../format.js";
import { card, code, empty, meter, neighbourTable, notice, route, table } from "../parts.js";

export const name = "Routes";
export const title = "Main routes";

export async function load({ ask }) {
  const [main, entries, exits, traffic] = await Promise.all([
    ask("routes"),
    ask("next", { limit: 5 }),
    ask("previous", { limit: 5 }),
    ask("history"),
  ]);
  return { ...main, entries, exits, traffic };
}

export const records = (answer) => answer.routes;

export function draw(answer, { settings }) {
  return [
    !answer.complete && notice("The list of patterns was cut, so a longer route may be missing."),
    h(
      ".columns.main-and-side",
      card(null, answer.routes.length ? routeTable(answer.routes) : whyNone(answer, settings)),
      h(
        ".stack",
        answer.traffic.slots.length > 1 && card("Visits", trafficChart(answer.traffic)),
        card("Where visits start", neighbourTable(answer.entries, "No page")),
        card("Where they end", neighbourTable(answer.exits, "No page")),
      ),
    ),
  ];
}

function routeTable(routes) {
  return table(routes, {
    "Pages in order, with any others between": ({ pattern }) => route(pattern),
    Visits: ({ count }) => number(count),
    Support: ({ support }) => meter(support, routes[0].support),
    "": ({ pattern }) => h("a.action", { href: toView("funnel", { page: pattern }) }, "Funnel"),
  });
}

function whyNone(answer, settings) {
  return empty(
    "No route yet",
    `A route is two or more pages that ${settings.min_count} visits took in the same order, and ` +
      `there are none among these ${count(answer.visits, "visit")}.`,
    [
      "On a quiet site, lower ",
      code("min_count"),
      ". If the clicks spread over many pages, set ",
      code("group_sections"),
      ".",
    ],
    `Clicks appear only once their visit has ended, after ${settings.visit_idle_minutes} idle minutes.`,
  );
}

function trafficChart({ slots }) {
  const bars = {
    type: "bar",
    x: middles(slots),
    y: slots.map((slot) => slot.visits),
    customdata: slots.map(span),
    marker: { color: colour("accent"), line: { width: 0 } },
    hovertemplate: "%{y:,} visits<br>%{customdata}<extra></extra>",
  };
  const layout = {
    height: 120,
    bargap: slots.length > 60 ? 0 : 0.15,
    hovermode: "x",
    xaxis: axis({ showgrid: false, nticks: 5 }),
    yaxis: axis({ nticks: 3 }),
  };
  return chart("traffic", "Visits over time", [bars], layout);
}
