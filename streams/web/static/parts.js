// The pieces that the views are made of.

import { changed, toView } from "./address.js";
import { h } from "./dom.js";
import { inOrder, number, percent } from "./format.js";

const PER_PAGE = 50;

export const pageLink = (page, href = toView("flow", { page })) =>
  h("a.page", { href }, inOrder(page));

export const action = (href, text) => h("a.action", { href }, text);

/** A count that leads to its visits. `values` choose them, as the question `visits` takes them. */
export const visitsLink = (count, values, text = number(count)) =>
  count ? h("a.count", { href: toView("visits", values), title: "See these visits" }, text) : text;

export const route = (pages, each = (page) => pageLink(page)) =>
  h(
    "ol.route",
    pages.map((page, n) => h("li", each(page, n))),
  );

export const card = (title, ...content) => h("section.card", title && h("h2", title), content);

export const empty = (title, ...advice) =>
  h(
    ".empty",
    h("h2", title),
    advice.map((text) => (text instanceof Node ? text : h("p", text))),
  );

export const notice = (...text) => h("p.notice", text);

export const code = (text) => h("code", text);

export const figures = (...items) =>
  h(
    "dl.figures",
    items.map(([name, value, detail]) =>
      h("", h("dt", name), h("dd", h("b", value), detail && h("small", detail))),
    ),
  );

export const MOST_FINDINGS = 100;

export const findingsFigure = (found, tried) => [
  "Findings",
  `${found.length}${found.length === MOST_FINDINGS ? "+" : ""}`,
  `of ${tried} tried`,
];

/** A share as a figure, and as a bar that is full at `most`. */
export const meter = (share, most = 1) =>
  h(".meter", h("span", percent(share)), h("i", { style: `--part: ${share / (most || 1)}` }));

/** `columns` maps each heading to its cell. The first column names the row; the rest are figures. */
export function table(rows, columns) {
  const heads = Object.keys(columns);
  const cells = (row) => heads.map((head) => h("td", { "data-head": head }, columns[head](row)));
  return h(
    heads.length > 3 ? "table.wide" : "table",
    h(
      "thead",
      h(
        "tr",
        heads.map((head) => h("th", { scope: "col" }, head)),
      ),
    ),
    h(
      "tbody",
      rows.map((row) => h("tr", cells(row))),
    ),
  );
}

export const suggestions = (label, links) => h("p.suggestions", h("span", label), links);

const offsetOf = (state) => Number(state.get("offset"));

/** The part of a list to ask for, unless the `whole` of it is wanted. */
export const partWanted = ({ state }) => ({ limit: PER_PAGE, offset: state.get("offset") });

/** The entries to draw, of those that came. */
export const partShown = (entries, { state, whole }) =>
  whole ? entries.slice(offsetOf(state)).slice(0, PER_PAGE) : entries;

export function pager(total, { state }) {
  const offset = offsetOf(state);
  const turn = (text, to) => action(changed({ offset: to || null }), text);
  if (total <= PER_PAGE && !offset) return null;
  return h(
    "p.pager",
    offset > 0 && turn("Previous", Math.max(offset - PER_PAGE, 0)),
    `${number(offset + 1)} to ${number(Math.min(offset + PER_PAGE, total))}`,
    offset + PER_PAGE < total && turn("Next", offset + PER_PAGE),
  );
}
