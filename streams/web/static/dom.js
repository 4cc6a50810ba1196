// Builds the page from nodes. No text is ever parsed as HTML, so a page's name stays text.

export const byId = (id) => document.getElementById(id);

/** `h("a.page", {href}, "text", [more, children])`. Null and false are left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...nodes(content));
  return element;
}

const nodes = (content) => content.flat(Infinity).filter((node) => node != null && node !== false);

/** Replaces an element's content, and keeps the keyboard's place and any sideways scroll. */
export function fill(element, ...content) {
  const focusable = () => [...element.querySelectorAll("a, button, input, select")];
  const scrollers = () => [...element.querySelectorAll(".scroll")];
  const focused = document.activeElement;
  const place = focusable().indexOf(focused);
  const scrolled = scrollers().map((scroller) => scroller.scrollLeft);
  element.replaceChildren(...nodes(content));
  scrollers().forEach((scroller, n) => (scroller.scrollLeft = scrolled[n] ?? 0));
  if (place < 0) return;
  const now = focusable();
  const distance = (other) => Math.abs(now.indexOf(other) - place);
  const alike = now.filter((other) => identity(other) === identity(focused));
  const [nearest] = (alike.length ? alike : now).sort((a, b) => distance(a) - distance(b));
  nearest?.focus({ preventScroll: true });
}

const identity = (element) => element.name || element.href || element.textContent;
