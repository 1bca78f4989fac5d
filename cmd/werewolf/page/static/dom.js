// Elements and requests. Text only ever becomes a text node.

/** Builds an element from "tag.class.class", its attributes and listeners, and its children. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".")
  const drawn = ["svg", "path", "line", "text", "circle"].includes(tag)
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag)
  node.classList.add(...classes.filter(Boolean))
  const attributes = children[0]?.constructor === Object ? children.shift() : {}
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value)
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value)
  }
  return fill(node, ...children)
}

/** Replaces a node's children, leaving out those that are false or missing. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter(child => child !== false && child != null))
  return node
}

/** Returns a function that refills a node only when its key has changed, which keeps the focus and what was typed. */
export function slot(node) {
  let last
  return (key, build) => {
    if (last !== (last = JSON.stringify([key]))) fill(node, build())
  }
}

export function select(label, options, chosen, onchange) {
  return el("select", {"aria-label": label, onchange: e => onchange(e.target.value)},
    options.map(([value, text]) => el("option", {value, selected: value == chosen}, text)))
}

export function checkbox(label, checked, onchange) {
  return el("label.inline", el("input", {type: "checkbox", checked, onchange: e => onchange(e.target.checked)}), label)
}

/** Shows why the last request failed. */
export const failure = el("p.notice.bad", {role: "alert", hidden: true})

/** Gets a route's JSON, or posts a body to it. A failure is shown, and gives undefined. */
export async function api(route, body) {
  try {
    const response = await fetch("/api/" + route, body === undefined ? {} : {method: "POST", body: JSON.stringify(body)})
    if (!response.ok) throw new Error(await response.text())
    failure.hidden = true
    return response.status == 204 ? true : await response.json()
  } catch (error) {
    fill(failure, error.message).hidden = false
  }
}
