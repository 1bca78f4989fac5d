// One game, live or replayed: its seats and its log.

import {el, fill, slot} from "./dom.js"
import {name, t} from "./text.js"

export const seats = [1, 2, 3, 4, 5, 6]
export const avatar = seat => el(`span.avatar.hue${[4, 5, 3, 1, 0, 7][seat - 1]}`, {"aria-hidden": "true"}, String(seat))
const badge = (tone, text) => el(`span.badge.${tone}`, text)
const tones = {wolf: "bad", seer: "accent", hunter: "warn", villager: "good"}

export function quote(q) {
  return el("blockquote.small.text", el("b", q.speaker), " ", q.text)
}

/** Says whose a memory is, or else of what type. */
export const label = m => badge("accent", m.owner?.startsWith("Past") ? name(m.owner.at(-1), m.owner.includes("Guest") && m.owner.at(-1)) : t(shelf(m)))
export const shelf = m => ({profile: "styles", preference: "styles", entity: "styles", event: "incidents", decision: "incidents"})[m.type] ?? "cases"

function given({memories = [], quotes = []} = {}) {
  return memories.length + quotes.length > 0 && el("details.given.small", el("summary", t("given", memories.length, quotes.length)),
    el("div.stack.tight", memories.map(m => el("p.text", {title: m.uri}, label(m), " ", m.abstract)),
      quotes.length > 0 && el("details", el("summary", t("quotations")), el("div.stack.tight", quotes.map(quote)))))
}

/** The referee's sentence for an event, if it has one. */
export function sentence(e, human) {
  const one = seat => name(seat, human), all = () => e.seats?.map(one).join(t("and")) || one()
  switch (e.kind) {
    case "began": case "pack": case "stood": return t(e.kind, all())
    case "marked": case "elected": case "killed": case "exiled": return t(e.kind, one(e.target))
    case "shot": case "passed": return t(e.kind, one(e.seat), one(e.target))
    case "seen": return t("seen_" + e.side, one(e.target))
  }
}

function move(e, human) {
  const target = e.move == "stand" ? t(e.target ? "yes" : "no") : name(e.target, human)
  const note = {
    spoke: () => e.move != "speak" && el("span.muted.small", t(e.move)),
    chose: () => el("span", t("chose_" + e.move, target)),
    refused: () => el("span.slip.small", t("refused")),
    defaulted: () => el("span.slip.small", e.readers ? t("defaulted", target) : t("silent")),
  }[e.kind]()
  const text = e.kind == "chose" ? e.text?.replace(/(^|\n)\s*(\d|YES|NO|NOBODY)$/, "") : e.text // the note gives the choice
  return el(`li.message.${e.kind}`, avatar(e.seat), el("div", el("header", el("b", name(e.seat, human)), note),
    text && el(`p.text.${e.kind == "spoke" ? "" : "muted"}`, text), given(e.given)))
}

function scene(e, human) {
  const told = sentence(e, human)
  if (told) return el(`li.told.${e.kind}`, e.readers && [badge("", t("secret")), " "], told)
  switch (e.kind) {
    case "dealt": return null
    case "night": case "day": return el(`li.divider.${e.kind}`, t(e.kind, e.day))
    case "ended": return el(`li.notice.ended.${e.side == "village" ? "good" : "bad"}`, t(e.side))
    case "counted": return el("li.told.row", t("counted_" + e.move), e.ballots.map(b =>
      badge("", `${name(b.voter, human)}${b.sheriff ? " ★" : ""} → ${name(b.for, human)}`)))
  }
  return move(e, human)
}

function seatCard(seat, game, board, secrets, waiting) {
  const role = (secrets || board.winner) && board.roles[seat - 1], out = !board.alive.includes(seat)
  return el(`li.seat.card.${out ? "out" : ""}.${waiting ? "waiting" : ""}`,
    el("div.row", avatar(seat), el("b", name(seat, game.human))),
    el("div.row", role ? badge(tones[role], t(role)) : badge("", t("unknown")),
      board.sheriff == seat && !out && badge("warn", "★ " + t("sheriff")), out && el("span.unseen", t("out")), waiting && el("span.unseen", t("thinking"))))
}

/** Returns the elements, and a function that shows a game's first so many scenes in them. */
export function gameView() {
  const ring = el("div.ring"), log = el("ol.chat.log", {tabindex: 0, "aria-label": t("table")})
  const drawSeats = slot(ring)
  let drawn = 0, basis, whispers

  // The log stays at its end, unless the reader has scrolled up from there.
  let following = true, height
  const follow = () => following && (log.scrollTop = log.scrollHeight)
  log.addEventListener("scroll", () => log.clientHeight == height && (following = log.scrollHeight - log.scrollTop - height < 60))
  new ResizeObserver(() => (height = log.clientHeight, follow())).observe(log)

  // Private moves that follow each other fold into one line, so that the talk stands out.
  function add(e, game) {
    const item = scene(e, game.human)
    if (!e.readers || !e.move) {
      whispers = null
      return item && log.append(item)
    }
    if (!whispers) log.append(el("li.told", whispers = el("details", {open: game.human > 0}, el("summary.small"), el("ol.chat"))))
    whispers.lastChild.append(item)
    whispers.open ||= e.kind != "chose"
    fill(whispers.firstChild, t("privateMoves", whispers.lastChild.children.length))
  }

  function show(game, count, secrets) {
    const board = game.scenes[count - 1].board
    const waiting = game.waiting.filter(ask => secrets || !ask.choices.length).map(ask => ask.seat)
    const shown = {...board, roles: game.scenes.at(-1).board.roles}
    drawSeats([game.number, shown, secrets, waiting], () => ["with", "without"].map((group, i) =>
      el(`section.group.${group}`, el("h2.small", t(group)),
        el("ul", seats.slice(3 * i, 3 * i + 3).map(seat => seatCard(seat, game, shown, secrets, waiting.includes(seat)))))))

    const now = [game.number, secrets, !game.notes].join()
    if (basis != now || count < drawn) [basis, drawn, whispers, following] = [now, 0, null, true], fill(log)
    for (const e of game.scenes.slice(drawn, count)) if (secrets || !e.readers) add(e, game)
    if (count > drawn) follow()
    drawn = count
    return board
  }
  return {ring, log, show}
}

/** A game's number, and its night, day or winner. */
export function heading(game, board) {
  const phase = board.winner ? t(board.winner) : t(board.night ? "night" : "day", board.day)
  return el("h1", `${t("game", game.number)} · ${phase}`)
}
