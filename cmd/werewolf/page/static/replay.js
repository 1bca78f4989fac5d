// A past game, step by step.

import {api, checkbox, el, fill, select} from "./dom.js"
import {gameView, heading} from "./game.js"
import {t} from "./text.js"

function player(game) {
  const view = gameView(), title = el("div")
  let secrets = true, timer
  // Each stop is the count of scenes up to one that changes what is shown.
  const stops = () => game.scenes.flatMap((e, i) => e.kind != "dealt" && (!e.readers || secrets && !e.move) ? [i + 1] : [])
  const slider = el("input.grow", {type: "range", min: 1, max: game.scenes.length, value: 1, "aria-label": t("position"), oninput: () => go(+slider.value)})
  const toggle = el("button.primary", {onclick: () => play(!timer)}, t("play"))
  const after = () => stops().find(stop => stop > slider.value)

  function go(count) {
    if (!count) return
    slider.value = count
    fill(title, heading(game, view.show(game, count, secrets)))
  }

  function play(on) {
    clearInterval(timer)
    if (on && !after()) go(1)
    timer = on && setInterval(() => after() && title.isConnected ? go(after()) : play(false), 1000)
    fill(toggle, t(on ? "pause" : "play"))
  }

  go(1)
  return [
    el("div.row", toggle, el("button", {onclick: () => go(stops().findLast(stop => stop < slider.value))}, t("back")),
      el("button", {onclick: () => go(after())}, t("next")), slider),
    el("div.row.apart", title, checkbox(t("secrets"), secrets, on => (secrets = on, go(+slider.value)))),
    view.ring, el("div.card", view.log)]
}

export function replayPage(number) {
  const list = el("div"), body = el("div.stack")
  let over, loaded

  async function update(state) {
    if (over === (over = state.over)) return
    const games = (await api("scores"))?.games.toReversed()
    if (!games?.length) return fill(list, el("p.card.empty", el("strong", t("noScores"))))
    number ||= games[0].number
    fill(list, select(t("replay"), games.map(g => [g.number, `${t("game", g.number)} · ${t(g.winner || "stopped")}`]), number, n => location.hash = "replay/" + n))
    if (!loaded && (loaded = await api("games/" + number))) fill(body, player(loaded))
  }
  return {update, node: el("div.stack", list, body)}
}
