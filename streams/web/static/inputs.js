// Controls. Each is made once, changes only the address, and follows it.

import { added, changed, go, state } from "./address.js";
import { combobox } from "./combobox.js";
import { fill, h } from "./dom.js";
import { inOrder, localTime } from "./format.js";

/** Has `follow(state, answer)` called at each change of the address, and at each answer. */
export function following(element, follow) {
  element.dataset.follows = "";
  return Object.assign(element, { follow });
}

export function syncControls(answer) {
  for (const control of document.querySelectorAll("[data-follows]"))
    control.follow(state(), answer);
}

export const field = (label, control) => h("label.field", h("span", label), control);

export const group = (label, ...controls) =>
  h(".field", { role: "group", "aria-label": label }, h("span", label), h(".row", controls));

/** A menu for one name of the address. `options` are pairs of a value and its text, or a function
 * that finds them in the answer. The first is the default.
 */
export function choice(label, name, options, { read, changes } = {}) {
  const onchange = () => go(changed({ [name]: menu.value, ...changes?.(menu.value) }));
  const menu = h("select", { name, onchange });
  let pairs = Array.isArray(options) ? options : options({});
  return following(field(label, menu), (state, answer) => {
    if (answer && !Array.isArray(options)) pairs = options(answer);
    const chosen = read?.(state) ?? state.get(name) ?? pairs[0][0];
    const all = pairs.some(([value]) => value === chosen) ? pairs : [...pairs, [chosen, chosen]];
    fill(
      menu,
      all.map(([value, text]) => h("option", { value }, text)),
    );
    if (menu.value !== chosen) menu.value = chosen;
  });
}

/** Each key applies at once, unless `read` gives nothing. One edit is one step back. */
function typed(input, { show = (value) => value, read = () => input.value.trim() } = {}) {
  const { name } = input;
  let known, isEditing;
  function follow(state) {
    const value = state.get(name) ?? "";
    if (value !== known) input.value = show((known = value));
  }
  input.oninput = () => {
    const value = read();
    if (value === undefined || value === known) return;
    go(changed({ [name]: (known = value) }), { replace: isEditing, isTyping: true });
    isEditing = true;
  };
  input.onblur = () => {
    known = isEditing = undefined;
    follow(state());
  };
  return following(input, follow);
}

/** `usual()` is the value that applies while the box is empty. */
function amount(label, name, usual, unit, how) {
  const input = h("input", { name, inputmode: "decimal", autocomplete: "off" });
  const control = field(label, h("span.amount", typed(input, how?.(input)), h("span", unit)));
  return following(control, () => (input.placeholder = usual()));
}

export const countField = (label, name, usual) => amount(label, name, usual, "visits");

const asPercent = (share) => `${+(100 * share).toPrecision(10)}`;

export const percentField = (label, name, usual) =>
  amount(
    label,
    name,
    () => asPercent(usual()),
    "%",
    (input) => ({
      show: (value) => (Number(value) ? asPercent(value) : value.replace("%", "")),
      read: () => input.value.replace(",", ".").replace(/[%\s]/g, "").replace(/.+/, "$&%"),
    }),
  );

const SECONDS_IN = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** In milliseconds, from any form that the API takes: how long ago, Unix time, or RFC 3339. */
function timeOf(value) {
  const [, length, unit] = value.match(/^([\d.]+)([smhdw])$/) ?? [];
  if (unit) return Date.now() - 1000 * length * SECONDS_IN[unit];
  return Number(value) ? 1000 * value : Date.parse(value);
}

/** A time of the address. It is shown on this browser's clock, and kept in UTC. */
export function timeField(label, name) {
  const limits = { min: "1970-01-02T00:00", max: "2999-12-31T23:59" };
  const input = h("input", { type: "datetime-local", name, ...limits });
  function show(value) {
    const time = new Date(timeOf(value));
    return Number.isNaN(+time) ? "" : localTime(time).slice(0, 16);
  }
  const read = () =>
    input.validity.valid ? input.value && new Date(input.value).toISOString() : undefined;
  return field(label, typed(input, { show, read }));
}

export const icon = (symbol, label, action) =>
  typeof action === "string"
    ? h("a.icon", { href: action, "aria-label": label, title: label }, symbol)
    : h(
        "button.icon",
        { type: "button", onclick: action, "aria-label": label, title: label },
        symbol,
      );

/** Each value under a name of the address, with a link that removes it. */
export function chips(name, { text = inOrder, more } = {}) {
  return following(h(".chips"), function (state) {
    const values = state.getAll(name);
    const instead = (n, ...others) => changed({ [name]: values.toSpliced(n, 1, ...others) });
    const chip = (value, n) =>
      h(
        "span.chip",
        h("span", text(value)),
        more?.(value, (other) => instead(n, other)),
        icon("×", `Remove ${text(value)}`, instead(n)),
      );
    fill(this, values.map(chip));
  });
}

/** Chips, and a box that adds to them or, if `single`, takes their place. */
export function list(label, name, placeholder, { single, ...box }) {
  const pick = (value) => go(single ? changed({ [name]: value }) : added(name, value));
  return group(label, chips(name), combobox(name, label, { ...box, pick, placeholder }));
}
