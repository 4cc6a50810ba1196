// The pieces that the views are made of.

import { toView } from "./address.js";
import { h } from "./dom.js";
import { inOrder, number, percent } from "./format.js";

export const pageLink = (page, href = toView("flow", { page })) =>
  h("a.page", { href, title: page, "aria-label": page }, halves(page));

/** A path's folders and its last segment, which each keep their start if there is no room. */
function halves(page) {
  const slash = page.lastIndexOf("/");
  const last = h("bdi", page.slice(slash + 1));
  return slash < 0 ? last : [h("span", inOrder(page.slice(0, slash))), "/", last];
}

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

/** The answer of `next` or `previous`. `outside` names the start or end of a visit. */
export function neighbourTable({ pages }, outside, link = (page) => pageLink(page)) {
  const most = Math.max(...pages.map((step) => step.share));
  return table(pages, {
    Page: ({ page }) => (page === null ? h("span.outside", outside) : link(page)),
    Visits: (step) => number(step.count),
    Share: (step) => meter(step.share, most),
  });
}

export const suggestions = (label, links) => h("p.suggestions", h("span", label), links);
