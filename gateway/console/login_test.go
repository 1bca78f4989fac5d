package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"vikingbot/gateway/console"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/browsertest"
)

const signIn = "Sign in to the console"

var tenants = object{"default": object{"agents": object{"sales": object{"name": "Sales"}}}, "legal": object{"name": "Counsel"}}

func TestSigningInAndOutInABrowser(t *testing.T) {
	s := start(t, nil, object{"accounts": tenants})
	tab, link := browsertest.Open(t), s.link()
	tab.Go(s.url + home + "people")
	tab.Await("h1", signIn)
	tab.Review("login")

	tab.Go(link)
	tab.Await("button:focus", "Sign in")
	tab.Press("\r")
	tab.Await("h1", "Overview")
	if cookies := browsertest.Eval[string](tab, "document.cookie"); cookies != "" {
		t.Errorf("a script can read %q", cookies)
	}
	tab.Review("overview-empty")
	tab.Press("\t")
	tab.Await("a:focus", "Skip to the content")
	tab.Click(".agents summary", "")
	tab.Click(".agents a", "Sales")
	tab.Await("main", "Sales has no model")
	tab.Click("button", "Sign out")
	tab.Await("h1", signIn)

	tab.Go(link)
	tab.Click("button", "Sign in")
	tab.Await("[role=alert]", "has been used")
	key, _ := s.key("legal/default", "", identity.Admin)
	tab.Fill("[name=key]", " "+key+" ")
	tab.Press("\r")
	tab.Await("main", "Counsel has no model")
}

func TestAnyReplicaServesALoginUntilItEnds(t *testing.T) {
	s := start(t, nil, nil)
	other, c := s.replica(), s.stranger()
	link := must(url.Parse(s.link()))
	c.get(link.RequestURI()).has("works once") // which a preview does not use up
	c.at(other).post(console.Root+"login", "code", link.Query().Get("code")).has("Overview")
	c.get("people").has("People")

	stolen := s.stranger()
	root := must(url.Parse(s.url + console.Root))
	stolen.http.Jar.SetCookies(root, c.http.Jar.Cookies(root))
	stolen.get("people").has("People")
	c.at(other).post("logout").has(signIn)
	stolen.get("people").has(signIn)

	// A link is no login by itself.
	stolen.http.Jar.SetCookies(root, []*http.Cookie{{Name: "vikingbot_console", Value: must(url.Parse(s.link())).Query().Get("code")}})
	stolen.get("people").has(signIn)

	key, id := s.key("default/default", "", identity.Admin)
	c = s.holder(key)
	c.get("audit").has("Key "+id+" signed in", "The operator signed out")
	s.write(func(tx *journal.Tx) error { return tx.RevokeKey(id) })
	c.get("people").has(signIn)
}

func TestLinksLoginsAndRevealsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := inProcess(t)
		said := s.say(session("one"), "Maya", "/help")
		c, late := s.operator(), must(url.Parse(s.link())).Query().Get("code")
		c.post("reveal", "room", said.ID.Room())
		time.Sleep(14 * time.Minute)
		c.get("room?id=", said.ID.Room()).has("/help")
		time.Sleep(2 * time.Minute)
		c.get("room?id=", said.ID.Room()).has("This is private").lacks("/help")
		s.stranger().post(console.Root+"login", "code", late).is(http.StatusForbidden)
		s.Stop()
		time.Sleep(12 * time.Hour)
		s.Restart()
		c.http.Transport = handlerTransport{s.Handler("")}
		c.get("./").has(signIn)
	})
}

func TestOnlyTheAccountsAdminsSeeOrChangeAnything(t *testing.T) {
	const words = "quixotic"
	w := newWorld(t, groupRoom("team-"+words), "Sam", words, object{"accounts": tenants})
	showing, others := w.pages()
	for _, path := range showing {
		w.operator().get(path).has(words)
	}
	before := w.state()
	try := func(c client, agent string, check func(page)) {
		for _, path := range append(showing, others...) {
			check(c.get(console.Root, "agents/", agent, "/", path).lacks(words))
		}
		for name, fields := range w.actions() {
			check(c.post(console.Root+"agents/"+agent+"/"+name, fields...).lacks(words))
		}
		if after := w.state(); after != before {
			t.Fatalf("changed from\n%s\nto\n%s", before, after)
		}
	}

	for _, role := range []identity.Role{identity.Guest, identity.Member} {
		key, _ := w.key("default/default", "", role)
		c := w.stranger()
		c.post(console.Root+"login", "key", key).is(http.StatusForbidden).has("not an admin's key")
		c.do(http.MethodGet, "people", nil, "X-API-Key", key).has(signIn)
		try(c, "default", func(p page) { p.has(signIn) })
	}
	w.stranger().post(console.Root+"login", "key", "").is(http.StatusForbidden)

	key, _ := w.key("legal/default", "", identity.Admin)
	try(w.holder(key), "default", func(p page) { p.has("Counsel").lacks("Sam", "Sales", "PAIRCODE") })
	try(w.holder(key), "sales", func(p page) { p.is(http.StatusNotFound) })

	// A key for one agent sees the account's people, and nothing of another agent's.
	key, _ = w.key("default/sales", "sales", identity.Admin)
	sales := w.holder(key)
	try(sales, "default", func(p page) { p.is(http.StatusNotFound) })
	try(sales, "sales", func(p page) { p.lacks("/agents/default/") })
}

func TestSharedDocumentsAreTheWholeAccountsToErase(t *testing.T) {
	s := start(t, nil, object{"accounts": tenants})
	shared := must(s.Library.Share(t.Context(), "handbook.md", "The handbook", identity.Sharing{}))
	key, _ := s.key("default/sales", "sales", identity.Admin)
	sales, page := s.holder(key), fmt.Sprint(console.Root, "agents/sales/item?id=", shared.ID)
	sales.post(console.Root+"agents/sales/forget", "id", shared.ID).has("your key is for one agent")
	sales.get(page).has("The handbook").lacks("Erase for good")

	key, _ = s.key("default/sales", "", identity.Admin)
	s.holder(key).post("forget", "id", shared.ID).has("Erased")
	sales.get(page).is(http.StatusNotFound)
}

func TestAnotherSiteCanChangeNothing(t *testing.T) {
	w := newWorld(t, groupRoom("team"), "Maya", "words", object{})
	c, before := w.operator(), w.state()
	for name, fields := range w.actions() {
		form := url.Values{}
		for i := 0; i < len(fields); i += 2 {
			form.Set(fields[i].(string), fmt.Sprint(fields[i+1]))
		}
		c.do(http.MethodPost, name, form, "Sec-Fetch-Site", "same-site").is(http.StatusForbidden)
		c.do(http.MethodPost, name, form, "Origin", "http://example.test").is(http.StatusForbidden)
		c.get(name, "?", form.Encode())
	}
	if after := w.state(); after != before {
		t.Errorf("changed from\n%s\nto\n%s", before, after)
	}
	if p := c.do(http.MethodPost, "conceal", nil, "Referer", "http://example.test//example.test/console/"); p.path != home {
		t.Errorf("went on to %s", p.path)
	}
	c.post("rewrite", "trait", "soul", "text", strings.Repeat("x", 2<<20)).is(http.StatusBadRequest)
}
