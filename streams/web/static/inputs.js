// Controls. Each one only changes the address.

import { changed, go, state } from "./address.js";
import { h } from "./dom.js";
import { count, inOrder, localTime } from "./format.js";
import { route } from "./parts.js";

export const field = (label, control) => h("label.field", h("span", label), control);

export const group = (label, ...controls) =>
  h(".field", { role: "group", "aria-label": label }, h("span", label), h(".row", controls));

export function select(name, options, chosen, choose) {
  const onchange = (event) => choose(event.target.value);
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", { name, onchange }, options.map(option));
}

/** A menu for one name of the address. `options` are pairs of a value and its text. */
export const choice = (label, name, options, fallback = "") =>
  field(
    label,
    select(name, options, state().get(name) ?? fallback, (value) =>
      go(changed({ [name]: value, offset: null })),
    ),
  );

/** A text box that offers the site's pages. Enter takes the best match of what was typed. */
export function pagePicker(ask, name, placeholder, pick) {
  const offers = h("datalist", { id: `offers-${name}` });
  const search = async () => (await ask("pages", { search: input.value, limit: 12 })).pages;
  let timer;

  function offer() {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const pages = await search().catch(() => []);
      offers.replaceChildren(
        ...pages.map((p) => h("option", { value: p.page }, count(p.count, "visit"))),
      );
    }, 200);
  }

  function take(page) {
    input.value = "";
    pick(page);
  }

  async function onsubmit(event) {
    event.preventDefault();
    const typed = input.value;
    const pages = (await search().catch(() => [])).map(({ page }) => page);
    take(pages.includes(typed) ? typed : (pages[0] ?? typed));
  }

  const isFromList = (event) => [undefined, "insertReplacementText"].includes(event.inputType);
  const input = h("input", {
    type: "search",
    name,
    placeholder,
    "aria-label": placeholder,
    list: offers.id,
    required: true,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    onfocus: offer,
    oninput: (event) => (input.value && isFromList(event) ? take(input.value) : offer()),
  });
  return h("form.picker", { onsubmit }, input, offers);
}

/** The pages under one name of the address, each removable, and a box to add one. */
export function pageList(ask, label, name, placeholder, { single = false, ordered = false } = {}) {
  const pages = state().getAll(name);
  const address = (list) => changed({ [name]: list, offset: null });
  const chip = (page, n) =>
    h(
      "a.page.removable",
      { href: address(pages.toSpliced(n, 1)), title: page, "aria-label": `Remove ${page}` },
      h("span", inOrder(page)),
    );
  const add = (page) => go(address([...pages, page]));
  return group(
    label,
    ordered && pages.length > 0 ? route(pages, chip) : pages.map(chip),
    !(single && pages.length) && pagePicker(ask, name, placeholder, add),
  );
}

/** A time of the address. It is shown on this browser's clock, and kept in UTC. */
export function timeField(label, name) {
  const time = Date.parse(state().get(name));
  const value = Number.isNaN(time) ? null : localTime(time).slice(0, 16);
  const commit = ({ target }) => {
    if (target.value === (value ?? "")) return;
    go(changed({ [name]: target.value && new Date(target.value).toISOString() }));
  };
  const onkeydown = (event) => event.key === "Enter" && event.target.blur();
  return field(
    label,
    h("input", { type: "datetime-local", name, value, onblur: commit, onkeydown }),
  );
}
