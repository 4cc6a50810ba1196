// All of the explorer's state is in the address, so any answer can be linked to.

const SCOPE = ["site", "last", "since", "until"];

export const state = () => new URLSearchParams(location.search);

/** A query string from names and values. A list repeats its name; an empty value removes it. */
export function query(values, base = new URLSearchParams()) {
  for (const [name, value] of Object.entries(values)) {
    base.delete(name);
    for (const item of [value].flat()) if (item != null && item !== "") base.append(name, item);
  }
  return `?${base}`;
}

/** This address, with some changes. */
export const changed = (changes) => query(changes, state());

/** The address of a view of the same site and time. */
export function toView(view, values = {}) {
  const scope = new URLSearchParams([...state()].filter(([name]) => SCOPE.includes(name)));
  return query({ view, ...values }, scope);
}

export function go(address) {
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
});
