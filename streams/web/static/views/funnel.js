import { changed, toView } from "../address.js";
import { axis, chart, colour, literal } from "../charts.js";
import { h } from "../dom.js";
import { count, inOrder, number, percent, shorten } from "../format.js";
import { pageList } from "../inputs.js";
import { card, empty, figures, meter, pageLink, suggestions, table } from "../parts.js";

export const name = "Funnel";
export const title = "Where visitors drop out";

export const controls = ({ ask }) =>
  pageList(ask, "Steps, with any pages between", "page", "Add a step", { ordered: true });

export async function load({ ask, state }) {
  const page = state.getAll("page");
  const [funnel, next] = await Promise.all([
    page.length ? ask("funnel", { page }) : { steps: [] },
    ask("next", { page: page.slice(-1), limit: 8 }),
  ]);
  const offers = next.pages.map((step) => step.page).filter((p) => p !== null && !page.includes(p));
  return { ...next, ...funnel, offers: offers.slice(0, 5) };
}

export const records = (answer) => answer.steps;

export function draw({ steps, offers, visits }) {
  const pages = steps.map((step) => step.page);
  const links = offers.map((page) => pageLink(page, changed({ page: [...pages, page] })));
  if (!steps.length) {
    return card(
      null,
      empty("Build a funnel", "Add its steps in order.", suggestions("Start with", links)),
    );
  }
  const [first, last] = [steps[0], steps.at(-1)];
  const lost = (step) => step.dropped / (step.count + step.dropped || 1);
  const worst = steps.reduce((a, b) => (lost(b) > lost(a) ? b : a));
  const why = (n) => toView("leads-to", { page: pages[n], from: pages[n - 1] });
  return [
    links.length > 0 && suggestions("Often next", links),
    figures(
      ["Began", number(first.count), `${percent(first.count / visits)} of all visits`],
      ["Finished", percent(last.share), count(last.count, "visit")],
      ["Largest drop", percent(lost(worst)), worst.dropped ? `before ${inOrder(worst.page)}` : null],
    ),
    card(
      null,
      h(".scroll", bars(steps)),
      table([...steps.entries()], {
        Step: ([n, step]) => h(".row", h("span.ordinal", n + 1), pageLink(step.page)),
        Visits: ([, step]) => number(step.count),
        "Of those that began": ([, step]) => meter(step.share),
        Dropped: ([n, step]) =>
          n > 0 && [number(step.dropped), h("small", ` ${percent(lost(step))}`)],
        "": ([n]) => n > 0 && h("a.action", { href: why(n) }, "What helps"),
      }),
    ),
  ];
}

function bars(steps) {
  const x = steps.map((_, n) => n);
  const reached = {
    type: "bar",
    x,
    y: steps.map((step) => step.count),
    marker: { color: colour("accent"), line: { width: 0 } },
    hovertemplate: "%{y:,} reached this step<extra></extra>",
  };
  const dropped = {
    ...reached,
    y: steps.map((step) => step.dropped),
    marker: { color: `${colour("bad")}26`, line: { width: 0 } },
    hovertemplate: "%{y:,} dropped out before it<extra></extra>",
  };
  const label = (step, n) => ({
    x: n,
    y: step.count,
    text: `<b>${percent(step.share)}</b>`,
    font: { color: colour("text"), size: 13 },
    yanchor: "bottom",
    showarrow: false,
  });
  const letters = Math.max(8, Math.floor(innerWidth / steps.length / 10));
  const layout = {
    height: 300,
    barmode: "stack",
    bargap: 0.3,
    annotations: steps.map(label),
    xaxis: axis({
      showgrid: false,
      tickvals: x,
      ticktext: steps.map((step) => literal(shorten(step.page, letters))),
    }),
    yaxis: axis({ nticks: 5, rangemode: "nonnegative" }),
  };
  return chart("funnel", "The visits that reach each step", [reached, dropped], layout);
}
