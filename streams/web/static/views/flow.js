import { changed, go } from "../address.js";
import { chart, colour, literal } from "../charts.js";
import { h } from "../dom.js";
import { count, number, percent, shorten } from "../format.js";
import { choice, pageList } from "../inputs.js";
import { card, empty, neighbourTable, pageLink } from "../parts.js";

export const name = "Flow";
export const title = "Where visitors go";

const HEIGHT = 480;
const GAP = 19;
const NAMES = { other: "Other pages", entry: "Arrived here", exit: "Left" };

export const controls = ({ ask }) => [
  pageList(ask, "Through this path", "page", "Add a page", { ordered: true }),
  choice(
    "Steps",
    "after",
    ["2", "3", "4", "5"].map((n) => [n, n]),
    "3",
  ),
];

export async function load({ ask, state }) {
  const page = state.getAll("page");
  const [flow, previous, next] = await Promise.all([
    ask("flow", { page, after: state.get("after") }),
    page.length > 0 && ask("previous", { page, limit: 10 }),
    ask("next", { page, limit: 10 }),
  ]);
  return { ...flow, previous, next };
}

export const records = ({ nodes, links, path }) =>
  links.map(({ source, target, count }) => ({
    step: nodes[target].step,
    from: nameOf(nodes[source], path),
    to: nameOf(nodes[target], path),
    count,
  }));

export function draw(answer) {
  const { path, nodes, previous, next } = answer;
  if (!nodes.length) {
    return card(
      null,
      empty(
        "No visit took this path",
        "Its pages must follow each other directly. A funnel allows others between.",
      ),
    );
  }
  const heading = path.length
    ? `${count(next.count, "visit")} took this path, ${percent(next.count / answer.visits)} of all`
    : "From the start of each visit";
  const earlier = (page) => pageLink(page, changed({ page: [page, ...path] }));
  const later = (page) => pageLink(page, changed({ page: [...path, page] }));
  return [
    card(
      heading,
      h(
        "p.hint",
        path.length
          ? "Click a page to follow it. The diagram shows each visit's first time here; the tables count every time."
          : "Click a page to follow it.",
      ),
      h(".scroll", diagram(answer)),
    ),
    h(
      ".columns",
      previous && card("Came straight from", neighbourTable(previous, NAMES.entry, earlier)),
      card(
        path.length ? "Went straight to" : "Started at",
        neighbourTable(next, NAMES.exit, later),
      ),
    ),
  ];
}

function nameOf(node, path) {
  if (node.kind === "path") return path.join(" > ") || "All visits";
  return node.page ?? NAMES[node.kind];
}

function diagram({ nodes, links, path }) {
  const tone = ({ kind }) => ({ path: "strong", page: "accent", exit: "bad" })[kind] ?? "faint";
  const names = nodes.map((node) => nameOf(node, path));
  const linkTone = ({ source, target }) => {
    const outer = nodes[nodes[source].step < 0 ? source : target];
    return tone(outer);
  };
  const { x, y } = positions(nodes);
  const letters = Math.floor(140 / new Set(x).size) - 5;
  const sankey = {
    type: "sankey",
    arrangement: "fixed",
    valueformat: ",",
    node: {
      x,
      y,
      align: "left",
      pad: GAP,
      thickness: 10,
      line: { width: 0 },
      label: nodes.map(() => ""),
      color: nodes.map((node) => colour(tone(node))),
      customdata: nodes.map(
        (node, n) =>
          `${literal(names[n])}<br>${percent(node.count / nodes[0].count)} of these visits`,
      ),
      hovertemplate: "%{customdata}<extra></extra>",
    },
    link: {
      source: links.map((link) => link.source),
      target: links.map((link) => link.target),
      value: links.map((link) => link.count),
      color: links.map((link) => `${colour(linkTone(link))}45`),
      hovercolor: links.map((link) => `${colour(linkTone(link))}99`),
      customdata: links.map(
        (link) => `${literal(names[link.source])} → ${literal(names[link.target])}`,
      ),
      hovertemplate: "%{customdata}<br>%{value:,} visits<extra></extra>",
    },
  };
  const label = (node, n) => ({
    x: x[n],
    y: 1 - y[n],
    xref: "paper",
    yref: "paper",
    xanchor: "left",
    yanchor: "middle",
    xshift: 7,
    showarrow: false,
    text: `${literal(shorten(names[n], letters))}\u2002<b>${number(node.count)}</b>`,
    font: { color: colour(node.kind === "page" || node.kind === "path" ? "text" : "muted") },
    bgcolor: `${colour("card")}d9`,
    captureevents: node.kind === "page",
  });
  function follow(node) {
    if (node?.kind !== "page") return;
    const page = { "-1": [node.page, ...path], 1: [...path, node.page] }[node.step] ?? node.page;
    go(changed({ page }));
  }
  const layout = {
    height: HEIGHT + 24,
    margin: { t: 12, b: 12, l: 6, r: 7 * letters + 50 },
    annotations: nodes.map(label),
  };
  return chart("flow", "Flow diagram. The tables below list its nearest steps.", [sankey], layout, {
    plotly_click: ({ points: [point] }) => point.source || follow(nodes[point.pointNumber]),
    plotly_clickannotation: ({ index }) => follow(nodes[index]),
  });
}

/** A column a step, its nodes from the top in the order given. Plotly wants their centres. */
function positions(nodes) {
  const columns = Map.groupBy(nodes, (node) => node.step);
  const total = (column) => column.reduce((sum, node) => sum + node.count, 0);
  const room = (column) => (HEIGHT - GAP * (column.length - 1)) / total(column);
  const scale = Math.min(...[...columns.values()].map(room));
  const [first, last] = [Math.min(...columns.keys()), Math.max(...columns.keys())];
  const centre = (node) => {
    const column = columns.get(node.step);
    const above = column.slice(0, column.indexOf(node));
    return (total(above) + node.count / 2) * scale + above.length * GAP;
  };
  return {
    x: nodes.map((node) => 0.001 + (0.998 * (node.step - first)) / (last - first || 1)),
    y: nodes.map((node) => centre(node) / HEIGHT),
  };
}
