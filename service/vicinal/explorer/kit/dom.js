// Building elements. Strings always become text nodes, so users' text is never read as markup.

const SVG_TAGS = new Set(["svg", "circle", "line", "path", "text"]);

/** `h("p.note", {title}, ...children)`. Keys are listeners (`onclick`), CSS variables or attributes. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!isPresent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/**
 * Replace an element's children. Lists are flattened; null and false are left out. Focus that was
 * inside stays there: on the same control or its namesake by id, and else on the element itself.
 */
export function fill(element, ...children) {
  const focused = document.activeElement;
  const hadFocus = element.contains(focused);
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  if (hadFocus && document.activeElement !== focused) {
    const heir = focused.isConnected ? focused : focused.id && document.getElementById(focused.id);
    focusOn(heir && !heir.disabled ? heir : element);
  }
  return element;
}

/** An element that is empty or hidden passes the focus up. */
function focusOn(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  if (document.activeElement !== element && element.parentElement) focusOn(element.parentElement);
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}
