// The frame around the four pages. Each is given the table's state whenever it changes.

import {el, failure, fill} from "./dom.js"
import {tablePage} from "./live.js"
import {memoryPage} from "./memory.js"
import {replayPage} from "./replay.js"
import {scoresPage} from "./scores.js"
import {language, t} from "./text.js"

const pages = {table: tablePage, memory: memoryPage, scores: scoresPage, replay: replayPage}
const nav = el("nav"), main = el("main"), players = el("span.badge", {hidden: true})
const note = el("p.notice.warn.small", {hidden: true}, t("ruleBasedNote"))
const offline = el("p.notice.bad", {role: "status", hidden: true}, t("offline"))
let page, state

function route() {
  const [wanted, number] = location.hash.slice(1).split("/"), chosen = Object.hasOwn(pages, wanted) ? wanted : "table"
  fill(nav, Object.keys(pages).map(key => el("a", {href: "#" + key, "aria-current": key == chosen && "page"}, t(key))))
  page = pages[chosen](Number.parseInt(number))
  failure.hidden = true
  fill(main, page.node).hidden = !state
  if (state) page.update(state)
}

function switchLanguage() {
  localStorage.language = language == "zh" ? "en" : "zh"
  location.reload()
}

document.documentElement.lang = language == "zh" ? "zh-Hans" : "en"
document.title = t("title") + " · VikingBot"
fill(document.body, el("div.page.stack",
  el("header.top", el("a.brand", {href: "#table"}, el("img", {src: "/static/icon.svg", alt: ""}), t("title")), nav,
    el("div.row", players, el("button.small", {onclick: switchLanguage}, t("other")))),
  note, offline, failure, main))
addEventListener("hashchange", route)
route()

const live = new EventSource("/api/live")
live.onerror = () => offline.hidden = false
live.onmessage = message => {
  state = JSON.parse(message.data)
  fill(players, state.rule_based ? t("ruleBased") : state.model).classList.toggle("warn", state.rule_based)
  players.hidden = main.hidden = false
  note.hidden = !state.rule_based
  offline.hidden = true
  page.update(state)
}
