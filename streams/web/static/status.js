// How the service is doing: the button in the header, its panel, and why there may be no data.

import { get } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { count, number } from "./format.js";
import { code, empty, figures, meter, notice, table } from "./parts.js";

const FAR_BEHIND = 100_000;

export async function loadStatus() {
  const [lag, health] = await Promise.all([get("lag"), get("health")]);
  return { lag, health };
}

export function drawStatus(status) {
  const [tone, text] = summary(status);
  byId("status").className = tone;
  byId("status").textContent = text;
  if (status && !getSelection().containsNode(byId("report"), true))
    fill(byId("report"), report(status));
}

function summary(status) {
  if (!status) return ["bad", "Offline"];
  if (!byId("live").checked) return ["", "Paused"];
  if (status.lag.records > FAR_BEHIND) return ["warn", "Catching up"];
  const { warning, suspects } = status.health;
  if (warning) return ["warn", "Check the log"];
  return ["good", suspects.length ? `Live · ${count(suspects.length, "hint")}` : "Live"];
}

function report({ lag, health }) {
  const dropped = table(health.dropped, {
    Reason: ({ reason }) => reason,
    Lines: ({ count }) => number(count),
    Share: ({ count }) => meter(Math.min(count / health.lines, 1)),
  });
  return [
    figures(
      ["Lag", number(lag.records), "records waiting"],
      ["Open visits", number(health.open_visits), "not yet counted"],
    ),
    h("h3", "Clicks, of all sites"),
    health.warning && notice(health.warning),
    h(
      "p",
      health.lines
        ? `${count(health.lines, "line")} gave ${count(health.steps, "step")} in ` +
            `${count(health.visits, "finished visit")}. ${count(health.late, "click")} came late.`
        : "None has arrived. Visits that are sent whole need no cleaning, so they have no report.",
    ),
    health.dropped.length > 0 && [h("h3", "Dropped"), dropped],
    health.suspects.length > 0 && h("h3", "Worth a look"),
    health.suspects.map(({ text, toml }) => [h("p", text), h("pre", toml)]),
  ];
}

export function whyNoVisits({ lag, health }, settings) {
  const ending = [
    `Clicks appear only once their visit has ended, after ${settings.visit_idle_minutes} idle minutes`,
    ` and ${settings.lateness_seconds} seconds more. To see them sooner, lower `,
    code("visit_idle_minutes"),
    ".",
  ];
  if (health.warning) return empty("Nearly every line is dropped", `${health.warning}.`);
  if (health.open_visits) return empty(`${count(health.open_visits, "visit")} still open`, ending);
  if (lag.records) return empty("Catching up", `${count(lag.records, "record")} to go.`);
  return empty(
    "No visits yet",
    [
      "Publish visits to ",
      code(settings.visits_topic),
      " or log lines to ",
      code(settings.clicks_topic),
      ", or send a file:",
    ],
    h("pre", "wornpath send access.log"),
    ending,
  );
}
