export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function percent(share) {
  const digits = share > 0 && share < 0.001 ? 3 : share === 0 || share === 1 ? 0 : 1;
  return `${(100 * share).toFixed(digits)}%`;
}

export const times = (ratio) => `${ratio.toFixed(ratio >= 10 ? 0 : ratio >= 2 ? 1 : 2)}×`;

const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const span = ({ since, until }) => clock.formatRange(new Date(since), new Date(until));

/** A time on this browser's clock, with no zone: what Plotly and date inputs take. */
export function localTime(time) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** The end of a long path, from a slash. If its last segment alone is too long, its start. */
export function shorten(text, most) {
  const letters = [...text];
  if (letters.length <= most) return text;
  const end = letters.slice(1 - most).join("");
  const slash = end.search(/\/./);
  return slash < 0 ? `${letters.slice(0, most - 1).join("")}…` : `…${end.slice(slash)}`;
}

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;

/** Isolates each segment that is written from right to left, or it would reorder its neighbours. */
export const inOrder = (path) =>
  path.replace(/[^/]+/g, (part) => (RIGHT_TO_LEFT.test(part) ? `\u2068${part}\u2069` : part));
