// Keeps the parts of a page that have data-live current, and sends the forms
// that have data-quick without leaving it. Every page works without this.
"use strict"

const live = () => [...document.querySelectorAll("[data-live]")]
const atEnd = box => box.scrollHeight - box.scrollTop - box.clientHeight < 48
let timer, latest = 0

// load has the browser parse a page, so no text is ever turned into markup here.
function load(method, url, body) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest()
    request.open(method, url)
    request.responseType = "document"
    request.timeout = 30000
    if (!body) request.setRequestHeader("X-Refresh", "1")
    request.onload = () => request.response ? resolve(request.response) : reject()
    request.onerror = request.ontimeout = reject
    request.send(body)
  })
}

// merge touches only the children that differ, so that focus and selection stay.
function merge(box, fresh) {
  const following = atEnd(box), wanted = [...fresh.children]
  const kept = wanted.map(child => [...box.children].find(old => old.isEqualNode(child)) ?? child)
  const focused = box.contains(document.activeElement) && document.activeElement
  for (const old of [...box.children]) if (!kept.includes(old)) old.remove()
  kept.forEach((child, i) => { if (box.children[i] !== child) box.insertBefore(child, box.children[i] ?? null) })
  if (focused && !focused.isConnected) [...box.querySelectorAll(focused.tagName)].find(e => e.isEqualNode(focused))?.focus({preventScroll: true})
  if (!fresh.dataset.live) delete box.dataset.live
  if (following) box.scrollTop = box.scrollHeight
}

// show brings the page up to date with one that is on its way. One that lacks
// a part has been hidden, erased or signed out of, and is loaded whole.
async function show(loading) {
  const mine = ++latest
  clearTimeout(timer)
  try {
    const page = await loading
    if (mine !== latest) return page
    for (const box of live()) {
      const fresh = page.getElementById(box.id)
      if (!fresh) return location.reload()
      merge(box, fresh)
    }
    return page
  } finally {
    if (mine === latest) plan()
  }
}

function tell(text) {
  document.getElementById("notice").replaceChildren(Object.assign(document.createElement("p"), {id: "unreached", className: "notice bad", textContent: text}))
}

function refresh() {
  if (document.hidden) return plan()
  show(load("GET", location.href)).then(
    () => document.getElementById("unreached")?.remove(),
    () => tell("The gateway cannot be reached, so this page may be out of date."))
}

function plan() {
  if (live().length) timer = setTimeout(refresh, Math.min(...live().map(box => box.dataset.live)))
}

document.addEventListener("submit", async event => {
  const form = event.target
  if (!("quick" in form.dataset)) return
  event.preventDefault()
  const field = form.elements.text, typed = field.value, body = new URLSearchParams(new FormData(form, event.submitter))
  if (!body.has("suggestion")) field.value = ""
  try {
    const notice = (await show(load("POST", form.action, body))).getElementById("notice")
    if (notice.children.length) field.value ||= typed
    document.getElementById("notice").replaceChildren(...notice.children)
    for (const log of document.querySelectorAll("[role=log]")) log.scrollTop = log.scrollHeight
  } catch {
    field.value ||= typed
    tell("The gateway cannot be reached, so that may not have been sent.")
  }
})

for (const log of document.querySelectorAll("[role=log]")) {
  const marked = log.querySelector(".marked")
  log.scrollTop = marked ? marked.offsetTop - log.clientHeight / 2 : log.scrollHeight
}
plan()
