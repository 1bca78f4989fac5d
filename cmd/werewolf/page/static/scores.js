// The leaderboard, and the two groups' win rates.

import {api, el, fill} from "./dom.js"
import {avatar} from "./game.js"
import {name, t} from "./text.js"

const percent = x => Math.round(100 * x) + "%"
const points = x => (Math.round(100 * x) > 0 ? "+" : "") + Math.round(100 * x)
const groups = [["memory", "with", "groupWith"], ["no_memory", "without", "groupWithout"]]

function chart(curve, width) {
  const height = 260, left = 42, right = 14, top = 10, bottom = 26, last = curve.length
  const x = games => left + (width - left - right) * (last > 1 ? (games - 1) / (last - 1) : .5)
  const y = rate => top + (height - top - bottom) * (1 - rate)
  const trace = (rates, group, key) => rates.map(r => `${x(r.games).toFixed(1)},${y(r[group][key]).toFixed(1)}`).join(" ")
  const every = Math.ceil(last / Math.max(Math.floor(width / 70), 1))
  return el("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": t("winRate")},
    [0, .25, .5, .75, 1].map(rate => [el("line", {x1: left, x2: width - right, y1: y(rate), y2: y(rate)}),
      el("text", {x: left - 6, y: y(rate) + 4, "text-anchor": "end"}, percent(rate))]),
    curve.filter(r => r.games % every == 0).map(r => el("text", {x: x(r.games), y: height - 6, "text-anchor": "middle"}, String(r.games))),
    groups.map(([group, tone]) => el(`path.band.${tone}`, {d: `M${trace(curve, group, "high")} ${trace(curve.toReversed(), group, "low")}Z`})),
    groups.map(([group, tone]) => [el(`path.curve.${tone}`, {d: "M" + trace(curve, group, "win_rate")}),
      el(`circle.${tone}`, {cx: x(last), cy: y(curve.at(-1)[group].win_rate), r: 4})]))
}

function rates(curve) {
  const now = curve.at(-1), figure = el("figure")
  const tile = (tone, label, r, format) => el(`div.card.tile.${tone}`, el("h2.small", t(label)), el("p.figure", format(r.win_rate)),
    el("p.small.muted", t("interval", format(r.low), format(r.high))))
  let width
  new ResizeObserver(() => width !== (width = figure.clientWidth) && requestAnimationFrame(() => fill(figure, chart(curve, width)))).observe(figure)
  return [el("div.grid", groups.map(([group, tone, label]) => tile(tone, label, now[group], percent)), tile("", "lead", now.lead, points)),
    el("section.card.stack.tight", el("h2", t("winRate")), figure,
      el("p.small.muted", t("curveNote", now.games), " ", now.lead.low <= 0 && now.lead.high >= 0 && t("chance")))]
}

function standings(all) {
  const columns = ["games", "wins", "survived", "points"]
  return el("section.card.stack.tight", el("table",
    el("thead", el("tr", el("th", t("name")), columns.map(key => el("th.number", t(key))))),
    el("tbody", all.map(s => el("tr", el("td", el("span.who", avatar(s.seat), name(s.seat, s.human && s.seat),
      s.seat <= 3 && el("span.badge.accent", t("with")))), columns.map(key => el("td.number", String(s[key]))))))),
    el("p.small.muted", t("pointsNote")))
}

export function scoresPage() {
  const node = el("div.stack")
  let over
  async function update(state) {
    if (over === (over = state.over)) return
    const scores = await api("scores")
    if (!scores?.standings.length) return fill(node, el("p.card.empty", el("strong", t("noScores"))))
    fill(node, scores.curve.length > 0 && rates(scores.curve), standings(scores.standings))
  }
  return {update, node}
}
