// What each player remembers, with the evidence for it.

import {api, el, fill} from "./dom.js"
import {label, quote, seats, shelf} from "./game.js"
import {name, t} from "./text.js"

const shownAtFirst = 8

function item(m) {
  return el("li.stack.tight", el("p.text", shelf(m) == "styles" && m.owner && [label(m), " "], m.abstract), m.text && el("p.text.small.muted", m.text),
    el("details.small", el("summary", t("evidence", m.cited)), el("div.stack.tight", el("code", m.uri),
      m.evidence?.length < m.cited && el("p.muted", t("latest", m.evidence.length)), m.evidence?.map(quote))))
}

function section(kind, memories) {
  const list = el("ul.list", memories.slice(0, shownAtFirst).map(item))
  const more = el("button.small", {onclick: () => (fill(list, memories.map(item)), more.remove())}, t("more", memories.length))
  return el("section.card.stack", el("h2", t(kind)), memories.length ? list : el("p.muted", t("nothing")), memories.length > shownAtFirst && more)
}

export function memoryPage(seat) {
  seat ||= 1
  const body = el("div.grid.shelves"), search = el("input.grow", {type: "search", placeholder: t("search"), "aria-label": t("search"), oninput: draw})
  let memories = [], over

  function draw() {
    if (!memories.length) return fill(body, el("p.card.empty", el("strong", t("noMemories")), t(seat > 3 ? "forgets" : "noMemoriesHint")))
    const found = memories.filter(m => [m.owner, m.abstract, m.text].join(" ").toLowerCase().includes(search.value.trim().toLowerCase()))
    fill(body, ["styles", "incidents", "cases"].map(kind => section(kind, found.filter(m => shelf(m) == kind))))
  }

  async function update(state) {
    if (over === (over = state.over)) return
    memories = await api("memories/" + seat) ?? []
    draw()
  }

  return {update, node: el("div.stack", el("div.row",
    seats.map(s => el(`a.button.${s == seat ? "primary" : ""}`, {href: "#memory/" + s, "aria-current": s == seat && "page"}, name(s))), search), body)}
}
