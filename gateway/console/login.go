package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

const (
	// LinkLasts is how long a link can be used.
	LinkLasts  = 15 * time.Minute
	loginLasts = 12 * time.Hour
	passCookie = "vikingbot_console"
)

// Link returns an address that signs its first user in to an agent's account,
// as the operator. gateway is where any replica is reached.
func Link(ctx context.Context, seat *access.Seat, gateway string) (string, error) {
	code := rand.Text()
	return strings.TrimRight(gateway, "/") + Root + "login?code=" + code, seat.Journal.Write(ctx, func(tx *journal.Tx) error {
		return tx.IssuePass(journal.Pass{Hash: access.Hash(code), Link: true, Account: identity.AccountID(seat.Config.Account), Agent: seat.Agent.ID, Expires: tx.Now.Add(LinkLasts)})
	})
}

// An admin is who holds a pass.
type admin struct {
	pass journal.Pass
	// Actor names them in the audit log.
	Actor string
	// Seats are the agents that they may see. Whole is set if no key narrows those.
	Seats []*access.Seat
	Whole bool
}

// passes is a journal through which any account's passes and keys are found.
func (s *server) passes() *journal.Journal { return s.Guard.Seats[0].Journal }

// holder is who holds a pass now, or journal.ErrNotFound if its key has been
// revoked or is no admin's, or its agents are gone.
func (s *server) holder(pass journal.Pass) (_ admin, err error) {
	a, key := admin{pass: pass, Actor: "the operator"}, journal.Key{Account: pass.Account}
	if pass.Key != "" {
		if key, err = s.passes().Key(pass.Key); err != nil || key.Role != identity.Admin {
			return a, cmp.Or(err, journal.ErrNotFound)
		}
		a.Actor = "key " + key.ID
	}
	if a.Whole, a.Seats = key.Agent == "", s.Guard.SeatsOf(key); len(a.Seats) == 0 {
		return a, journal.ErrNotFound
	}
	return a, nil
}

// seat is the admin's agent of that name, or nil.
func (a admin) seat(agent identity.AgentID) *access.Seat {
	if i := slices.IndexFunc(a.Seats, func(seat *access.Seat) bool { return seat.Agent.ID == agent }); i >= 0 {
		return a.Seats[i]
	}
	return nil
}

func (a admin) firstSeat() *access.Seat { return cmp.Or(a.seat(a.pass.Agent), a.Seats[0]) }

func (s *server) admit(r *http.Request) (admin, error) {
	cookie, err := r.Cookie(passCookie)
	if err != nil {
		return admin{}, journal.ErrNotFound
	}
	pass, err := s.passes().Pass(access.Hash(cookie.Value), time.Now())
	if err != nil {
		return admin{}, err
	}
	return s.holder(pass)
}

type loginForm struct{ Code, Problem string }

// loginPage leaves a link unused until its button is pressed, so that neither a
// preview of it nor another site's page can use it.
func (s *server) loginPage(w http.ResponseWriter, r *http.Request) {
	s.render(w, http.StatusOK, "login", loginForm{Code: r.URL.Query().Get("code")})
}

func (s *server) signIn(w http.ResponseWriter, r *http.Request) {
	secret := rand.Text()
	pass, refusal, err := s.credential(r)
	var a admin
	if err == nil {
		pass.Hash, pass.Link, pass.Expires = access.Hash(secret), false, time.Now().Add(loginLasts)
		a, err = s.holder(pass)
	}
	if err == nil {
		err = a.firstSeat().Journal.Write(r.Context(), func(tx *journal.Tx) error {
			return errors.Join(tx.IssuePass(pass), tx.Record(journal.Act{Pass: pass.Hash, Actor: a.Actor, Deed: "signed in"}))
		})
	}
	switch {
	case errors.Is(err, journal.ErrNotFound):
		s.render(w, http.StatusForbidden, "login", loginForm{Problem: refusal})
	case err != nil:
		s.unavailable(w, err)
	default:
		setCookie(w, r, passCookie, secret, loginLasts)
		http.Redirect(w, r, Root, http.StatusSeeOther)
	}
}

// credential is what a form's link or key gives, and what to say if that is too little.
func (s *server) credential(r *http.Request) (pass journal.Pass, refusal string, err error) {
	if code := r.PostFormValue("code"); code != "" {
		err = s.passes().Write(r.Context(), func(tx *journal.Tx) (err error) {
			pass, err = tx.TakePass(access.Hash(code), true)
			return err
		})
		return pass, fmt.Sprintf("That link has been used, or is more than %.0f minutes old.", LinkLasts.Minutes()), err
	}
	caller, refused := s.Guard.Key(strings.TrimSpace(r.PostFormValue("key")), "")
	switch {
	case refused == nil:
		pass = journal.Pass{Account: caller.Key.Account, Agent: caller.Agent.ID, Key: caller.Key.ID}
	case refused.Status == http.StatusServiceUnavailable:
		err = errors.New(refused.Detail)
	default:
		err = journal.ErrNotFound
	}
	return pass, "That is not an admin's key.", err
}

func signOut(v *visit) (outcome, error) {
	setCookie(v.w, v.r, passCookie, "", -time.Second)
	return outcome{Act: journal.Act{Deed: "signed out"}, then: Root + "login"}, v.write(func(tx *journal.Tx) error {
		_, err := tx.TakePass(v.pass.Hash, false)
		return journal.IgnoreMissing(err)
	})
}

func setCookie(w http.ResponseWriter, r *http.Request, name, value string, lasts time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: Root, MaxAge: int(lasts.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
}
