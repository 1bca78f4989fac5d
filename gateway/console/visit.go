package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

const (
	pageLength   = 50
	noticeCookie = "vikingbot_notice"
)

// A visit is one request of an admin's, about one agent. Templates see it as
// the page, with what a view has gathered in Data.
type visit struct {
	admin
	*access.Seat
	server *server
	w      http.ResponseWriter
	r      *http.Request

	// Playing is set in the playground, whose Seat then stands in for the agent's.
	Playing bool
	// Section is the entry of the menu that the page is under.
	Section, Title string
	Notice         *notice
	Data           any
	// Revealed are the private rooms that the admin may read for now.
	Revealed []identity.RoomID

	places map[identity.RoomID]place
	// err is the first failure to read. No page is shown after one.
	err error
}

// visited serves a request for whoever is signed in, and sends others to do so.
func (s *server) visited(playing bool, serve func(*visit)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a, err := s.admit(r)
		if errors.Is(err, journal.ErrNotFound) {
			http.Redirect(w, r, Root+"login", http.StatusSeeOther)
			return
		} else if err != nil {
			s.unavailable(w, err)
			return
		}
		v := &visit{admin: a, Seat: a.seat(identity.AgentID(r.PathValue("agent"))), server: s, w: w, r: r, places: map[identity.RoomID]place{}}
		if v.Seat == nil {
			if v.Seat = a.firstSeat(); r.PathValue("agent") != "" {
				serve = (*visit).notFound
			}
		}
		if v.Revealed, err = v.Journal.Revealed(a.pass.Hash, time.Now()); playing && err == nil {
			v.Playing = true
			v.Seat, err = s.Playground(v.Seat)
		}
		switch {
		case err != nil:
			s.unavailable(w, err)
		case r.ParseForm() != nil:
			v.refuse(http.StatusBadRequest, "That could not be read", "The form was too large, or was cut off. Nothing has changed.")
		default:
			serve(v)
		}
	})
}

// got keeps a read's failure for the end of the visit.
func (v *visit) got[T any](value T, err error) T {
	v.err = cmp.Or(v.err, err)
	return value
}

// each is what show makes of every one of stored.
func each[T, Shown any](stored []T, show func(T) Shown) []Shown {
	shown := make([]Shown, len(stored))
	for i, item := range stored {
		shown[i] = show(item)
	}
	return shown
}

// Field is a value of the query or the form.
func (v *visit) Field(name string) string { return strings.TrimSpace(v.r.Form.Get(name)) }

// number is a field as a number, and zero if it is none.
func (v *visit) number[N ~int | ~int64](name string) N {
	n, _ := strconv.ParseUint(v.Field(name), 10, 63)
	return N(n)
}

func (v *visit) write(change func(*journal.Tx) error) error {
	return v.Journal.Write(v.r.Context(), change)
}

// Home is the folder of the agent's pages.
func (v *visit) Home() string { return Root + "agents/" + string(v.Agent.ID) + "/" }

// Account is the admin's.
func (v *visit) Account() identity.AccountID { return v.pass.Account }

// Version is the gateway's.
func (v *visit) Version() string { return v.server.Version }

// Local is a time in the agent's zone.
func (v *visit) Local(t time.Time) time.Time { return t.In(v.Config.Location) }

// With is a link to this page with one field changed, from its first page on.
func (v *visit) With(name string, value any) string {
	query := v.r.URL.Query()
	query.Del("page")
	query.Set(name, fmt.Sprint(value))
	return "?" + query.Encode()
}

// A pager leads to the pages of a list before and after this one.
type pager struct{ Previous, Next string }

// paged reads the page of a list that the query names.
func (v *visit) paged[T any](list func(journal.Page) ([]T, error)) (items []T, p pager) {
	n := min(v.number[int]("page"), 1<<20)
	if items = v.got(list(journal.Page{Offset: n * pageLength, Limit: pageLength + 1})); len(items) > pageLength {
		items, p.Next = items[:pageLength], v.With("page", n+1)
	}
	if n > 0 {
		p.Previous = v.With("page", n-1)
	}
	return items, p
}

// A view gathers a page: it sets the visit's Section and Title, and returns the
// name of a template and its data.
type view func(*visit) (template string, data any)

func (show view) serve(v *visit) {
	name, data := show(v)
	switch v.Data = data; {
	case errors.Is(v.err, journal.ErrNotFound):
		v.notFound()
	case v.err != nil:
		v.server.unavailable(v.w, v.err)
	default:
		v.takeNotice()
		v.server.render(v.w, http.StatusOK, name, v)
	}
}

func (v *visit) notFound() {
	v.refuse(http.StatusNotFound, "There is nothing here", "It may have been erased, or the address may be wrong.")
}

func (v *visit) refuse(status int, title, why string) {
	v.Title, v.Data = title, why
	v.server.render(v.w, status, "refusal", v)
}

// An action changes something, and says what.
type action func(*visit) (outcome, error)

// An outcome is what the audit log is told, if it has a Deed, and what the admin is.
type outcome struct {
	journal.Act
	notice string
	// then is the page that follows. By default it is the one with the form.
	then string
}

func (do action) serve(v *visit) { v.conclude(do(v)) }

func (v *visit) conclude(o outcome, err error) {
	if err == nil && o.Deed != "" && !v.Playing {
		err = v.record(o.Act)
	}
	switch {
	case errors.Is(err, journal.ErrNotFound):
		v.notFound()
		return
	case err != nil:
		o.then = ""
		v.leaveNotice(notice{"bad", "That did not work: " + err.Error() + "."})
	case o.notice != "":
		v.leaveNotice(notice{"good", o.notice})
	}
	v.redirect(cmp.Or(o.then, v.back()))
}

// record adds the admin's acts to the audit log.
func (v *visit) record(acts ...journal.Act) error {
	return v.Journal.Write(context.WithoutCancel(v.r.Context()), func(tx *journal.Tx) (err error) {
		for _, act := range acts {
			act.Pass, act.Actor = v.pass.Hash, v.Actor
			err = errors.Join(err, tx.Record(act))
		}
		return err
	})
}

// back is the page that the request came from, if that is ours.
func (v *visit) back() string {
	if from, err := url.Parse(v.r.Referer()); err == nil && strings.HasPrefix(from.Path, v.Home()) {
		return from.RequestURI()
	}
	return "./"
}

func (v *visit) redirect(to string) { http.Redirect(v.w, v.r, to, http.StatusSeeOther) }

// A notice tells, on the next page, how an action went.
type notice struct{ Tone, Text string }

func (v *visit) leaveNotice(n notice) {
	setCookie(v.w, v.r, noticeCookie, n.Tone+":"+url.QueryEscape(memoryclient.Clip(n.Text, 300)), time.Minute)
}

// takeNotice leaves it alone if a page only refreshes itself.
func (v *visit) takeNotice() {
	if cookie, err := v.r.Cookie(noticeCookie); err == nil && v.r.Header.Get("X-Refresh") == "" {
		tone, escaped, _ := strings.Cut(cookie.Value, ":")
		text, _ := url.QueryUnescape(escaped)
		v.Notice = &notice{tone, text}
		setCookie(v.w, v.r, noticeCookie, "", -time.Second)
	}
}
