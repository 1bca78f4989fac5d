package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
	"vikingbot/runtime"
	"vikingbot/runtime/schedule"
)

// A listPage is one page of a list, and nothing else.
type listPage[T any] struct {
	Items []T
	Pager pager
}

type personaPage struct {
	Traits   []runtime.Trait
	MaxChars int
}

func persona(v *visit) (string, any) {
	v.Section, v.Title = "Agent", "Persona"
	return "persona", personaPage{v.got(v.Agent.Character.Stored()), runtime.MaxTraitChars}
}

func rewrite(v *visit) (outcome, error) {
	trait, text, deed := v.Field("trait"), v.Field("text"), "rewrote the "
	if v.Field("restore") != "" {
		text, deed = "", "restored the "
	}
	return outcome{Act: journal.Act{Deed: deed + trait}, notice: "Saved. It holds from the next reply on."}, v.Agent.Character.Rewrite(v.r.Context(), trait, text)
}

func skillList(v *visit) (string, any) {
	v.Section, v.Title = "Agent", "Skills"
	return "skills", v.server.Skills(v.Seat)
}

func experiences(v *visit) (string, any) {
	v.Section, v.Title = "Agent", "Experiences"
	memories, pager := v.paged(func(page journal.Page) ([]identity.Memory, error) {
		return v.Journal.Excerpts(journal.Folder{Common: true, Type: identity.Experience}, page)
	})
	return "experiences", listPage[card]{v.cards(memories, memoryclient.Overview), pager}
}

// A plan is a schedule as the admin may see it.
type plan struct {
	ID                  journal.ScheduleID
	Room                place
	Runs, Next          string
	Paused, Heartbeat   bool
	Name, Task, Failure string
	Veil                veil
}

func schedules(v *visit) (string, any) {
	v.Section, v.Title = "Agent", "Schedules"
	stored, pager := v.paged(v.Journal.LatestSchedules)
	plans := make([]plan, len(stored))
	for i, s := range stored {
		plans[i] = plan{
			ID: s.ID, Room: v.place(s.Errand.Room), Runs: schedule.Rhythm(s), Next: schedule.NextRun(s),
			Paused: s.Pause != "", Heartbeat: s.Checklist != "", Veil: v.veil(s.Errand.Room, s.Errand.Sources...),
		}
		if p := &plans[i]; len(p.Veil) == 0 {
			p.Name, p.Task, p.Failure = s.Name, s.Errand.Task, s.Failure
		}
	}
	return "schedules", listPage[plan]{plans, pager}
}

func changeSchedule(v *visit) (o outcome, err error) {
	book, id, ctx := schedule.Book{Journal: v.Journal}, v.number[journal.ScheduleID]("id"), v.r.Context()
	switch v.Field("do") {
	case "pause":
		o.Deed, err = "paused", book.Disable(ctx, id)
	case "resume":
		o.Deed, err = "resumed", book.Enable(ctx, id)
	case "run":
		o.Deed, err = "started", book.Request(ctx, id, true)
	case "delete":
		o.Deed, err = "deleted", book.Remove(ctx, id)
	default:
		return o, journal.ErrNotFound
	}
	o.Deed += fmt.Sprint(" schedule ", id)
	o.notice = capital(o.Deed) + "."
	return o, err
}

// A call is an entry of the tools' audit log, without Arguments if it has a Veil.
type call struct {
	journal.Entry
	Place place
	Veil  veil
}

func (v *visit) call(e journal.Entry) call {
	c := call{Entry: e, Place: v.place(e.Room)}
	if c.Time = v.Local(e.Time); e.Arguments != "" {
		c.Veil = v.veil(e.Room, e.Sources...)
	}
	if len(c.Veil) > 0 {
		c.Arguments = ""
	}
	return c
}

func (v *visit) calls(entries []journal.Entry) []call { return each(entries, v.call) }

func approvals(v *visit) (string, any) {
	v.Section, v.Title = "Agent", "Approvals"
	open := v.got(v.Journal.Requests(time.Now()))
	return "approvals", v.calls(open[:min(len(open), pageLength)])
}

func rule(v *visit) (outcome, error) {
	event, code := journal.Declined, v.Field("code")
	if v.Field("do") == "approve" {
		if err := v.checkSeen(code); err != nil {
			return outcome{}, err
		}
		event = journal.Approved
	}
	decision, err := v.Gateway.Rule(v.r.Context(), code, event)
	act := journal.Act{Deed: fmt.Sprintf("%s call %s in", event, decision.Code), Room: decision.Room}
	return outcome{Act: act, notice: fmt.Sprintf("The call is %s.", event)}, err
}

// checkSeen refuses a waiting call whose arguments are hidden from the admin.
func (v *visit) checkSeen(code string) error {
	open := v.got(v.Journal.Requests(time.Now()))
	i := slices.IndexFunc(open, func(e journal.Entry) bool { return e.Code == code })
	if i < 0 {
		return cmp.Or(v.err, gateway.ErrNoSuchRequest)
	} else if len(v.call(open[i]).Veil) > 0 {
		return cmp.Or(v.err, errors.New("its arguments draw on a private chat, which must be revealed first"))
	}
	return v.err
}

// An act is one of the console's audit log, with what it was done to as that is now.
type act struct {
	journal.Act
	Place  *place
	Person identity.Peer
}

func (v *visit) acts(stored []journal.Act) []act {
	acts := make([]act, len(stored))
	for i, a := range stored {
		a.Time = v.Local(a.Time)
		if acts[i].Act = a; a.Room != 0 {
			acts[i].Place = new(v.place(a.Room))
		}
		if a.Peer != 0 {
			acts[i].Person = v.got(v.Journal.PeerByID(a.Peer))
		}
	}
	return acts
}

type auditPage struct {
	Tools bool
	Acts  []act
	Calls []call
	Pager pager
}

func audit(v *visit) (string, any) {
	v.Section, v.Title = "Agent", "Audit log"
	if v.Field("of") == "tools" {
		entries, pager := v.paged(v.Journal.AuditPage)
		return "audit", auditPage{Tools: true, Calls: v.calls(entries), Pager: pager}
	}
	stored, pager := v.paged(v.Journal.Acts)
	return "audit", auditPage{Acts: v.acts(stored), Pager: pager}
}
