// The table as it is now, its controls, and the person's moves.

import {api, checkbox, el, select, slot} from "./dom.js"
import {gameView, heading, sentence} from "./game.js"
import {language, name, t} from "./text.js"

const order = {games: 1, human: false, language}
let secrets = true

function controls(state) {
  const pace = select(t("pace"), [[1500, t("slow")], [400, t("brisk")], [0, t("flat")]], state.pace, ms => api("pace", +ms))
  if (state.busy) {
    return el("div.row", el(`button.${state.paused ? "primary" : ""}`, {onclick: () => api("pause", !state.paused)}, t(state.paused ? "resume" : "pause")),
      el("button.danger", {onclick: () => api("stop", {})}, t("stop")), pace)
  }
  return el("form.row", {onsubmit: e => (e.preventDefault(), api("start", order))},
    el("button.primary", t("start")),
    el("label.inline", t("games"), el("input.count", {type: "number", min: 1, max: 10000, required: true, value: order.games, oninput: e => order.games = +e.target.value})),
    pace, checkbox(t("sitIn"), order.human, on => order.human = on))
}

function moveForm(game, ask) {
  const send = reply => api("move", {game: game.number, turn: ask.turn, ...reply})
  const question = t("ask_" + ask.move)
  if (ask.choices.length) {
    const label = seat => ask.move == "stand" ? t(seat ? "yes" : "no") : seat ? name(seat) : t("none")
    return el("div.move.notice.accent.stack.tight", el("b", question), el("div.row",
      ask.choices.toSorted((a, b) => (a || 7) - (b || 7)).map(choice => el("button", {onclick: () => send({choice})}, label(choice)))))
  }
  const text = el("textarea", {rows: 2, maxlength: 600, required: true, onkeydown: e => {
    if (e.key == "Enter" && !e.shiftKey && !e.isComposing) e.preventDefault(), text.form.requestSubmit()
  }})
  requestAnimationFrame(() => text.focus({preventScroll: true}))
  return el("form.move.notice.accent.stack.tight", {onsubmit: e => (e.preventDefault(), send({text: text.value}))},
    el("label", question, text), el("div.row", el("button.primary", t("say"))))
}

function aside(game) {
  if (!game?.notes) return [el("h2", t("howTo")), ["rules1", "rules2", "rules3"].map(key => el("p.small.muted", t(key)))]
  const known = game.scenes.filter(e => e.readers).map(e => e.kind == "dealt" ? t("yourRole", t(e.role)) : sentence(e, game.human))
  return [el("h2", t("yourSecrets")), known.filter(Boolean).map(line => el("p", line)),
    el("details.small", el("summary", "GAME.md"), el("pre", game.notes))]
}

function status(state, board) {
  const {game} = state
  return [heading(game, board), state.paused && el("span.badge.warn", t("paused")),
    ["seating", "remembering", "stopped"].includes(game.stage) && el("span.badge.accent", t(game.stage)),
    game.following > 0 && el("span.badge", t("following", game.following)),
    game.tokens > 0 && !state.rule_based && el("span.badge", t("tokens", game.tokens.toLocaleString(language)))]
}

export function tablePage() {
  const view = gameView()
  const [bar, trouble, title, form, side] = ["div", "div", "div.row", "div", "aside.card.stack.tight"].map(tag => el(tag))
  const [drawBar, drawTrouble, drawTitle, drawForm, drawSide] = [bar, trouble, title, form, side].map(slot)
  const empty = el("p.empty", el("strong", t("noGame")), t("noGameHint"))
  const reveal = checkbox(t("secrets"), secrets, on => (secrets = on, update(latest)))
  let latest

  function update(state) {
    const {game} = latest = state
    drawBar([state.busy, state.paused], () => controls(state))
    drawTrouble(state.trouble, () => state.trouble && el("p.notice.bad", {role: "alert"}, state.over_budget ? t("overBudget") : t("trouble", state.trouble)))
    drawSide(game?.notes, () => aside(game))
    empty.hidden = !(view.log.hidden = title.parentNode.hidden = !game)
    if (!game) return
    reveal.hidden = !!game.notes
    const board = view.show(game, game.scenes.length, secrets || !!game.notes)
    drawTitle([game.number, board, state.paused, game.stage, game.following, game.tokens], () => status(state, board))
    const ask = game.waiting.find(ask => ask.seat == game.human)
    drawForm(ask && [game.number, ask], () => ask && moveForm(game, ask))
  }

  return {update, node: el("div.stack", bar, trouble, el("div.row.apart", title, reveal), view.ring,
    el("div.split", el("div.card.stack", empty, view.log, form), side))}
}
