import { changed, go, toView } from "../address.js";
import { h } from "../dom.js";
import { count, number, percent } from "../format.js";
import { choice, field, pageList } from "../inputs.js";
import { card, code, empty, meter, notice, route, table } from "../parts.js";

export const name = "Patterns";
export const title = "Every frequent pattern";

const PER_PAGE = 50;
const MOST_EXPORTED = 100_000;

export function controls({ ask, state, settings }) {
  const support = h("input.narrow", {
    name: "support",
    value: state.get("support"),
    placeholder: `${+(100 * settings.support).toPrecision(6)}%`,
    onchange: (event) => go(changed({ support: event.target.value, offset: null })),
  });
  return [
    pageList(ask, "Starts with", "starts", "Any page", { ordered: true }),
    pageList(ask, "Contains", "contains", "Any page"),
    pageList(ask, "Ends with", "ends", "Any page", { ordered: true }),
    field("Support", support),
    choice(
      "Pages",
      "min_length",
      ["1", "2", "3", "4"].map((n) => [n, `${n} or more`]),
      "2",
    ),
    choice("Gaps", "max_gap", [
      ["", "Any"],
      ["0", "None"],
      ["1", "Up to 1"],
      ["2", "Up to 2"],
    ]),
    choice("Show", "only", [
      ["", "All"],
      ["closed", "Closed"],
      ["maximal", "Maximal"],
    ]),
    choice("Among", "among", [
      ["", "This time"],
      ["all", "All time"],
    ]),
  ];
}

function list({ ask, state }, part) {
  const names = ["starts", "contains", "ends", "support", "max_gap", "only"];
  const question = Object.fromEntries(names.map((name) => [name, state.getAll(name)]));
  const allTime = state.get("among") === "all" && { view: "all", since: null, until: null };
  return ask("patterns", {
    ...question,
    min_length: state.get("min_length") ?? 2,
    ...allTime,
    ...part,
  });
}

export const load = (context) =>
  list(context, { limit: PER_PAGE, offset: context.state.get("offset") });

export const records = async (_, context) =>
  (await list(context, { limit: MOST_EXPORTED })).patterns;

export function draw(answer, { state, settings }) {
  const { patterns, total } = answer;
  const offset = Number(state.get("offset"));
  const turn = (text, to) => h("a.action", { href: changed({ offset: to || null }) }, text);
  const visits = (p) =>
    (p.max_count > p.count ? `${number(p.count)} to ` : "") + number(p.max_count);
  const none = empty(
    "No pattern fits",
    `A pattern needs ${percent(answer.support)} of the visits, and at least ${settings.min_count}. ` +
      "Lower the support, or remove a filter.",
  );
  return [
    !answer.complete &&
      notice(
        "This list was cut to stay within ",
        code("max_patterns"),
        ", so longer patterns are missing. A crawler is the usual cause.",
      ),
    card(
      total ? count(total, "pattern") : null,
      !total
        ? none
        : table(patterns, {
            Pattern: ({ pattern }) => route(pattern),
            Visits: visits,
            Support: ({ support }) => meter(support, patterns[0].support),
            "": ({ pattern }) =>
              h("a.action", { href: toView("funnel", { page: pattern }) }, "Funnel"),
          }),
      (total > PER_PAGE || offset > 0) &&
        h(
          "p.pager",
          offset > 0 && turn("Previous", Math.max(offset - PER_PAGE, 0)),
          patterns.length > 0 && `${number(offset + 1)} to ${number(offset + patterns.length)}`,
          offset + PER_PAGE < total && turn("Next", offset + PER_PAGE),
        ),
    ),
  ];
}
