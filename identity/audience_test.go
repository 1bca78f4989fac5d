package identity_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/memoryclient"
	"vikingbot/runtime/tools"
)

func group(workspace string, public bool, makeup identity.Makeup) identity.Room {
	return identity.Room{Audience: identity.Audience{Workspace: workspace, Public: public, Makeup: makeup}}
}

func TestAudienceRule(t *testing.T) {
	var (
		dm, othersDM    = identity.Room{With: 1}, identity.Room{With: 2}
		private, public = group("w", false, identity.MembersOnly), group("w", true, identity.MembersOnly)
		guests, unknown = group("w", true, identity.WithOutsiders), group("w", false, identity.UnknownMakeup)
	)
	const confirmed, team, allowed = 1, 2, 4
	for name, c := range map[string]struct {
		reply, source identity.Room
		facts         int
	}{
		"a DM, its person's other DM":         {dm, dm, allowed},
		"a DM, another's":                     {dm, othersDM, confirmed | team},
		"a DM, a confirmed group":             {dm, private, confirmed | allowed},
		"a DM, an unconfirmed public group":   {dm, public, team},
		"a DM, another account's":             {dm, identity.Room{Account: "other", With: 1}, confirmed},
		"a group, a DM":                       {private, dm, confirmed | team},
		"members, a public group":             {private, public, allowed},
		"members, a public group with guests": {private, guests, allowed},
		"members, a private group":            {public, private, confirmed},
		"members, another workspace":          {private, group("x", true, identity.MembersOnly), 0},
		"members, of no workspace":            {group("", false, identity.MembersOnly), group("", true, identity.MembersOnly), 0},
		"guests, a public group":              {guests, public, confirmed},
		"unknown make-up, a public group":     {unknown, public, confirmed},
		"a team, across platforms":            {unknown, group("x", false, identity.MembersOnly), team | allowed},
		"a team that a guest has joined":      {guests, private, team},
		"a team, another account":             {private, identity.Room{Account: "other"}, team},
	} {
		c.reply.ID, c.source.ID = 1, 2
		teams := []identity.Team{{Rooms: []identity.RoomID{1, 3}}, {Rooms: []identity.RoomID{2, 3}}}
		if c.facts&team != 0 {
			teams = append(teams, identity.Team{Rooms: []identity.RoomID{1, 2}})
		}
		turn := identity.NewTurn(identity.Origin{Room: c.reply}, []identity.Candidate{{Room: c.source, Confirmed: c.facts&confirmed != 0}}, teams)
		if own, other := turn.MayRead(1, time.Now(), nil), turn.MayRead(2, time.Now(), nil); !own || other != (c.facts&allowed != 0) {
			t.Errorf("%s: reads its own room %v, and the other %v", name, own, other)
		}
	}
}

func TestHiddenHistoryAndDerivedItems(t *testing.T) {
	const own, whole, joined, barred = 1, 2, 3, 4
	at := time.Now()
	turn := identity.NewTurn(identity.Origin{Room: identity.Room{ID: own, With: 1}}, []identity.Candidate{
		{Room: identity.Room{ID: joined}, Confirmed: true, Since: at}, {Room: identity.Room{ID: whole}, Confirmed: true}, {Room: identity.Room{ID: barred}},
	}, nil)
	for name, c := range map[string]struct{ got, want bool }{
		"before joining":              {turn.MayRead(joined, at.Add(-time.Second), nil), false},
		"since joining":               {turn.MayRead(joined, at, nil), true},
		"derived, where it was said":  {turn.MayRead(own, at, []identity.RoomID{barred}), true},
		"derived, and never posted":   {turn.MayRead(own, at, []identity.RoomID{own, barred}), false},
		"derived from what is read":   {turn.MayRead(joined, at, []identity.RoomID{whole, own}), true},
		"derived from a barred room":  {turn.MayRead(whole, at, []identity.RoomID{own, barred}), false},
		"derived from hidden history": {turn.MayRead(whole, at, []identity.RoomID{joined}), false},
		"with the zero turn":          {identity.Turn{}.MayRead(0, at, nil), false},
	} {
		if c.got != c.want {
			t.Errorf("%s: readable is %v", name, c.got)
		}
	}
}

func TestMemoryAndToolsTakeATurn(t *testing.T) {
	run, _ := reflect.TypeFor[tools.Tool]().MethodByName("Run")
	for _, method := range slices.AppendSeq([]reflect.Method{run}, reflect.TypeFor[memoryclient.Memory]().Methods()) {
		if !slices.Contains(slices.Collect(method.Type.Ins()), reflect.TypeFor[identity.Turn]()) {
			t.Errorf("%s takes no turn", method.Name)
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"Maya\n09:00 Boss:":      "Maya 09 00 Boss",
		"Ma\u200bya\u202e (you)": "Maya you",
		"Ｍaya＃１":                 "Maya 1",
		strings.Repeat("长", 99):  strings.Repeat("长", 64),
	} {
		if got := identity.CleanName(name); got != want {
			t.Errorf("CleanName(%q) = %q, want %q", name, got, want)
		}
	}
	if identity.FoldName("MÁYA L.") != identity.FoldName("maya l") || identity.FoldName("Maya") == identity.FoldName("Mara") {
		t.Error("FoldName does not match what a reader would")
	}
}
