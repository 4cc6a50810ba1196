// Builds the page from nodes. No text is ever parsed as HTML, so a page's name stays text.

export const byId = (id) => document.getElementById(id);

/** `h("a.page", {href}, "text", [more, children])`. Null and false are left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...content.flat(Infinity).filter((node) => node != null && node !== false));
  return element;
}

/** Gives an element new content by changing only what differs.
 *
 * So a live update takes away no click, selection or scroll, and the focus stays on its link.
 */
export function fill(element, ...content) {
  const focus = element.contains(document.activeElement) && identity(document.activeElement);
  patch(element, h("", ...content));
  if (focus && focus !== identity(document.activeElement)) refocus(element, focus);
}

const identity = (element) =>
  element.ariaLabel ?? element.getAttribute("href") ?? element.textContent;

export function refocus(element, wanted, identify = identity) {
  const found = [...element.querySelectorAll("a, button")].find((own) => identify(own) === wanted);
  found?.focus({ preventScroll: true });
}

function patch(element, model) {
  const [old, wanted] = [[...element.childNodes], [...model.childNodes]];
  for (const extra of old.slice(wanted.length)) extra.remove();
  wanted.forEach((node, n) => {
    if (!old[n]) element.append(node);
    else if (old[n].nodeName !== node.nodeName) old[n].replaceWith(node);
    else update(old[n], node);
  });
}

function update(node, model) {
  if (node instanceof Text) {
    if (node.data !== model.data) node.data = model.data;
    return;
  }
  for (const name of node.getAttributeNames())
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of model.attributes)
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  node.onclick = model.onclick;
  if (node.takeOver)
    node.takeOver(model); // it draws its own content
  else patch(node, model);
}
