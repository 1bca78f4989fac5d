package gateway_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/internal/standin"
)

func TestWhoIsAdmitted(t *testing.T) {
	someone := channels.Person{Alias: alias("42"), Handle: "Maya_L", Member: true}
	for name, c := range map[string]struct {
		allow  []string
		traits channels.Traits
		from   channels.Person
		want   []string
	}{
		"nobody at first":         {nil, channels.Traits{}, someone, []string{"/pair"}},
		"by ID":                   {[]string{" 42 "}, channels.Traits{}, someone, []string{"ok", "ok"}},
		"by user name":            {[]string{"@maya_l"}, channels.Traits{}, someone, []string{"ok", "ok"}},
		"not by display name":     {[]string{"Maya"}, channels.Traits{}, channels.Person{Alias: alias("7"), Name: "Maya"}, []string{"/pair"}},
		"no name passes for IDs":  {[]string{"42"}, channels.Traits{}, channels.Person{Alias: alias("7"), Handle: "42"}, []string{"/pair"}},
		"a workspace's member":    {nil, channels.Traits{AdmitsMembers: true}, someone, []string{"ok", "ok"}},
		"not a workspace's guest": {nil, channels.Traits{AdmitsMembers: true}, maya, []string{"/pair"}},
		"not a member off a list": {[]string{"7"}, channels.Traits{AdmitsMembers: true}, someone, []string{"/pair"}},
		"strangers ignored":       {nil, channels.Traits{IgnoresStrangers: true}, someone, nil},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.settings.AllowFrom, r.traits = c.allow, c.traits
				r.say(dm(c.from), c.from, "hello")
				r.say(dm(c.from), c.from, "hello again")
				r.posted(dm(c.from), c.want...)
			})
		})
	}
}

func TestGroupIsHeardOnceAMemberAdmitsIt(t *testing.T) {
	simulate(t, func(r *rig) {
		r.settings.AllowFrom = []string{"Maya"}
		r.store(channels.Invitation{Room: launch, By: chris}, channels.Invitation{Room: general, By: maya})
		r.say(launch, chris, "@bot too early")
		r.say(launch, maya, "too early")
		r.posted(launch)
		r.say(launch, maya, "@bot join us")
		r.restart()
		r.say(launch, alex, "in time")
		standin.Holds(r, r.ask(launch, chris, "was that too late?"), "in time", "!too early")
		r.ask(general, chris, "hello")
	})
}

func TestFirstAdminAndPairing(t *testing.T) {
	simulate(t, func(r *rig) {
		r.settings.AllowFrom = nil
		r.say(dm(chris), chris, "too early")
		pair := regexp.MustCompile(`/pair \w+`).FindString(r.postsIn(dm(chris))[0])
		code, err := r.gateway.AdminCode()
		r.must(err)
		r.say(launch, alex, code)
		r.say(dm(chris), chris, pair)
		r.say(dm(maya), maya, strings.ToLower(code))
		r.say(dm(alex), alex, code)
		r.posted(dm(alex), "has been used")
		r.restart()
		if code, err := r.gateway.AdminCode(); code != "" || err != nil {
			r.Errorf("a second code: %q, %v", code, err)
		}
		r.say(dm(maya), maya, "/pair WRONG")
		r.say(dm(maya), maya, pair)
		r.say(dm(maya), maya, pair)
		r.posted(dm(maya), "admin", "No open request", "Admitted", "No open request")
		standin.Holds(r, r.ask(dm(chris), chris, "too late?"), "!too early")
		r.say(dm(chris), chris, pair)
		r.posted(dm(chris), "/pair", "You are in", "ok", "Only an admin")
	})
}

func TestUserNameStaysWithItsFirstHolder(t *testing.T) {
	for _, admins := range [][]string{nil, {"chat:1"}} {
		simulate(t, func(r *rig) {
			r.settings.AllowFrom, r.config.Admins = []string{"@maya"}, admins
			first, second := channels.Person{Alias: alias("1"), Handle: "maya"}, channels.Person{Alias: alias("2"), Handle: "maya"}
			r.say(dm(first), first, "hello")
			first.Handle = "renamed"
			r.say(dm(second), second, "hello")
			r.say(dm(first), first, "hello")
			r.posted(dm(first), "ok", "ok")
			r.posted(dm(second), "/pair")
		})
	}
}

func TestCommandsNeedNoModel(t *testing.T) {
	simulate(t, func(r *rig) {
		r.say(launch, maya, "bananas")
		help := r.say(launch, maya, "@bot /HELP")
		r.store(help)
		r.say(launch, maya, "/new")
		r.say(launch, maya, "/new plan for today")
		if r.posted(launch, "/stop", "afresh"); len(r.requests) > 0 {
			r.Error("a model was called")
		}
		standin.Holds(r, r.ask(launch, maya, "well?"), "plan for today", "!bananas", "!afresh")
		standin.Holds(r, r.ask(launch, maya, "any banana?"), "bananas")
	})
}

func TestWhatStartsATurn(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*rig, *channels.Message)
		want   []string
	}{
		"talk":        {func(*rig, *channels.Message) {}, nil},
		"a mention":   {func(_ *rig, m *channels.Message) { m.Mention = "@bot" }, []string{"ok"}},
		"a reply":     {func(_ *rig, m *channels.Message) { m.ToBot = true }, []string{"ok"}},
		"always":      {func(r *rig, _ *channels.Message) { r.settings.Engage = configs.Always }, []string{"ok"}},
		"silent":      {func(r *rig, m *channels.Message) { m.ToBot, r.settings.Engage = true, configs.Silent }, nil},
		"history":     {func(_ *rig, m *channels.Message) { m.ToBot, m.Passive = true, true }, nil},
		"of long ago": {func(_ *rig, m *channels.Message) { m.ToBot, m.Time = true, m.Time.Add(-4*time.Hour) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				m := r.message(launch, maya, "hello")
				c.change(r, &m)
				r.store(m)
				if r.posted(launch, c.want...); len(r.requests) != len(c.want) {
					r.Errorf("%d model calls", len(r.requests))
				}
			})
		})
	}
}
