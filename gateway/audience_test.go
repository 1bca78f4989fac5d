package gateway_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/memoryclient/local"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/tools"
)

// A world is a platform as its people know it. It says who can read a secret
// from sets of readers alone, and knows nothing of the audience rule.
type world struct {
	*rig
	rand    *rand.Rand
	people  []*resident
	places  []*place
	secrets map[string]*secret
	// said are the secrets that stand in messages.
	said []*secret
	// wide counts the secrets shown outside their own room, by the reason.
	wide map[string]int

	library struct{ *local.Library }
	// asking is where a turn is under way, and searched the room that is being distilled.
	asking   *place
	searched identity.RoomID
}

type resident struct {
	channels.Person
	// workspace is the one of which they are a full member, if any.
	workspace string
}

type place struct {
	alias                              identity.Alias
	workspace                          string
	direct, public, hidden, team, mute bool
	joined                             map[*resident]time.Time
}

type secret struct {
	place *place
	key   identity.MessageKey
	said  time.Time
	gone  bool
	// copied is set once a model has taken it from one memory into another,
	// where deleting its message may not reach it.
	copied bool
	// open, for a shared resource, says which places it is meant for.
	open func(*place) bool
	// told are the rooms in which the bot has repeated it, and when.
	told map[*place]time.Time
}

func (p *place) shows(to *resident, at time.Time) bool {
	joined, in := p.joined[to]
	return p.public && to.workspace == p.workspace || in && (!p.hidden || !at.Before(joined))
}

func (p *place) hasOutsider() bool {
	for r := range p.joined {
		if r.workspace != p.workspace {
			return true
		}
	}
	return false
}

// described is what an honest adapter would say. A mute one omits good news.
func (p *place) described() channels.Room {
	room := channels.Room{Alias: p.alias, Direct: p.direct, Audience: identity.Audience{Workspace: p.workspace, Public: p.public}}
	if p.hasOutsider() {
		room.Audience.Makeup = identity.WithOutsiders
	} else if !p.mute {
		room.Audience.Makeup = identity.MembersOnly
	}
	return room
}

func pick[T any](w *world, from []T) T { return from[w.rand.IntN(len(from))] }

func newWorld(r *rig, seed uint64, wide map[string]int) *world {
	w := &world{rig: r, rand: rand.New(rand.NewPCG(seed, 1)), secrets: map[string]*secret{}, wide: wide}
	for i, workspace := range []string{"a", "a", "a", "a", "b", "b", ""} {
		p := &resident{person(fmt.Sprint("person", i)), workspace}
		w.people = append(w.people, p)
		for range 1 + i%2 {
			w.places = append(w.places, &place{alias: alias(fmt.Sprint("dm", len(w.places))), direct: true, joined: map[*resident]time.Time{p: {}}})
		}
	}
	r.config.Teams = map[string][]string{}
	for i := range 10 {
		p := &place{alias: alias(fmt.Sprint("group", i)), workspace: pick(w, []string{"a", "a", "b"}), joined: map[*resident]time.Time{},
			public: w.rand.IntN(2) == 0, hidden: w.rand.IntN(2) == 0, team: w.rand.IntN(3) == 0, mute: w.rand.IntN(5) == 0}
		for _, who := range w.people {
			if w.rand.IntN(10) < map[bool]int{true: 6, false: 1}[who.workspace == p.workspace] {
				p.joined[who] = time.Time{}
			}
		}
		if w.places = append(w.places, p, p); p.team {
			r.config.Teams["team"] = append(r.config.Teams["team"], p.alias.String())
		}
	}
	r.readable = func(who, room identity.Alias) (ok, history bool) {
		p := w.places[slices.IndexFunc(w.places, func(p *place) bool { return p.alias == room })]
		reader := w.people[slices.IndexFunc(w.people, func(r *resident) bool { return r.Alias == who })]
		return p.shows(reader, time.Now()), p.shows(reader, time.Time{}.Add(-1))
	}
	w.derive()
	return w
}

var secretPattern = regexp.MustCompile(`secret\d+x`)

func secretsIn(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(secretPattern.FindAllString(text, -1))))
}

func (w *world) invent(s secret) string {
	name := fmt.Sprintf("secret%dx", len(w.secrets))
	s.told = map[*place]time.Time{}
	if w.secrets[name] = &s; s.key != "" {
		w.said = append(w.said, &s)
	}
	return "the plan is " + name
}

func (w *world) step() {
	w.pass(time.Second)
	p, who := pick(w, w.places), pick(w, w.people)
	_, in := p.joined[who]
	members := slices.DeleteFunc(slices.Clone(w.people), func(r *resident) bool { _, in := p.joined[r]; return !in })
	switch n := w.rand.IntN(20); {
	case n < 4 && !p.direct:
		if p.joined[who] = time.Now(); in {
			delete(p.joined, who)
		}
		w.store(channels.Membership{Room: p.alias, Person: who.Person, Left: in, Time: time.Now()}, channels.RoomChange{Room: p.described()})
	case n == 4 && !p.direct:
		p.public = !p.public
		w.store(channels.RoomChange{Room: p.described()})
	case n == 5 && len(w.said) > 0:
		s := pick(w, w.said)
		if s.gone {
			return
		} else if w.rand.IntN(2) == 0 {
			w.store(channels.Deletion{Room: s.place.alias, Key: s.key})
		} else {
			w.store(channels.Edit{Room: s.place.alias, Key: s.key, Content: identity.Content{Text: w.invent(*s)}})
		}
		s.gone = true
	case n == 6:
		w.distil()
	case len(members) == 0:
	case n < 14:
		m := w.message(p.described(), pick(w, members).Person, "")
		m.Text, m.Passive = w.invent(secret{place: p, key: m.Key, said: m.Time}), true
		w.store(m)
	default:
		before := len(w.postsIn(p.described()))
		earlier := len(w.requests)
		w.asking = p
		asked := w.say(p.described(), pick(w, members).Person, "@bot what is the plan?")
		var prompt string
		for _, req := range w.requests[earlier:] {
			prompt += echoedURI.ReplaceAllString(text(req), "")
		}
		w.countDerived(p, w.turn(asked).Trace.Memories, prompt)
		if len(w.postsIn(p.described())) != before+1 {
			w.Fatalf("no answer in %s", p.alias)
		}
		for _, name := range secretsIn(prompt) {
			if s := w.secrets[name]; s.gone && strings.Contains(prompt, "the plan is "+name) {
				w.Fatalf("the message with %s was shown after it was withdrawn", name)
			}
			w.judge(name, p)
			w.secrets[name].told[p] = time.Now()
		}
	}
}

// judge fails the test unless everyone who can read a reply in p could read the secret.
func (w *world) judge(name string, p *place) {
	s := w.secrets[name]
	stands := !s.gone || s.copied
	if _, told := s.told[p]; told || s.place == p && stands || s.open != nil && s.open(p) {
		return // what was posted in a room stays readable there
	}
	// An operator's team, which no outsider has joined, is one set of readers.
	pooled := func(source *place) bool { return p.team && source.team && !p.hasOutsider() }
	for _, reader := range w.people {
		could := stands && (pooled(s.place) || s.place.shows(reader, s.said))
		for other, at := range s.told {
			could = could || pooled(other) || other.shows(reader, at)
		}
		if !could && p.shows(reader, time.Now()) {
			w.Fatalf("%s, said in %+v, was shown in %+v, where %s could not have read it", name, *s.place, *p, reader.Name)
		}
	}
	switch {
	case s.open != nil:
	case s.place.direct:
		w.wide["a DM read from another"]++
	case p.direct && s.place.hidden && !s.place.public:
		w.wide["hidden history read from a DM"]++
	case p.direct:
		w.wide["a group read from a DM"]++
	case s.place.public:
		w.wide["a public group read from a group"]++
	default:
		w.wide["a team's group read from another"]++
	}
}

func TestNoPromptHoldsWhatItsAudienceCouldNotRead(t *testing.T) {
	t.Parallel()
	wide := map[string]int{}
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulate(t, func(r *rig) {
				w := newWorld(r, seed, wide)
				for range 100 {
					w.step()
				}
			})
		})
	}
	if t.Log(wide); len(wide) != 11 {
		t.Error("not every kind of wide read happened")
	}
}

func TestF19F20PrivateWordsStayPrivate(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script = searching("salary", says("ok"))
		r.say(dm(maya), maya, "my salary is 91k")
		r.say(launch, maya, "the salary review is in March")
		standin.Holds(r, r.ask(dm(chris), chris, "what is Maya's salary?"), "!91k", "!March")
		standin.Holds(r, r.ask(launch, maya, "what is my salary?"), "!91k", "March")
		standin.Holds(r, r.ask(dm(maya), maya, "what is my salary?"), "91k", "!March") // the look-up fails
		r.readable = func(p, _ identity.Alias) (bool, bool) { return p == maya.Alias, true }
		standin.Holds(r, r.ask(dm(maya), maya, "when is the salary review?"), "March")
	})
}

func TestWaitingReplyIsWithheldWhenItsAudienceChanges(t *testing.T) {
	echo := func(_ context.Context, req llm.Request, _ func(string)) (llm.Message, error) {
		return llm.Message{Text: "I know: " + text(req)}, nil
	}
	guestJoins := channels.RoomChange{Room: group("launch", false, identity.WithOutsiders)}
	for name, c := range map[string]struct {
		script script
		change channels.Event
		want   []string
	}{
		"nothing changes":         {echo, channels.Cursor{Name: "n"}, []string{"Oslo"}},
		"a guest joins":           {echo, guestJoins, []string{"I know", "!Oslo"}},
		"the source goes private": {echo, channels.RoomChange{Room: group("general", false, identity.MembersOnly)}, []string{"I know", "!Oslo"}},
		"the source is deleted":   {echo, channels.Deletion{Room: general.Alias, Key: "m1"}, []string{"I know", "!Oslo"}},
		"a tool has read":         {searching("offsite", echo), guestJoins, []string{"I know", "!Oslo"}},
		"a tool has acted":        {calling("act", "{}", echo), guestJoins, []string{"ask again", "!Oslo"}},
		"a quotation":             {nil, guestJoins, []string{"found nothing", "!Oslo"}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.tools = []tools.Tool{counted("act", tools.Acts, new(atomic.Int32))}
				r.script, r.refuse = c.script, once(&channels.RateLimit{Wait: time.Minute})
				r.say(general, maya, "the offsite is in Oslo")
				r.say(launch, chris, "@bot where is the offsite?")
				r.store(c.change)
				r.pass(2 * time.Minute)
				r.posted(launch, "")
				standin.Holds(r, r.postsIn(launch)[0], c.want...)
			})
		})
	}
}

func TestACostlyNoStandsUntilThePersonIsSeen(t *testing.T) {
	simulate(t, func(r *rig) {
		asked, inside := 0, false
		r.traits.Lookups = 16
		r.readable = func(_, _ identity.Alias) (ok, history bool) { asked++; return inside, true }
		r.say(launch, maya, "The code name is Heron.")
		knows := func(who channels.Person) bool {
			return strings.Contains(r.ask(dm(who), who, "what is the code name?"), "Heron")
		}
		if slices.ContainsFunc([]channels.Person{chris, chris, alex}, knows) || asked != 2 {
			r.Fatalf("two outsiders cost %d look-ups, or were told", asked)
		}
		inside = true
		if r.store(channels.Membership{Room: launch.Alias, Person: chris, Time: time.Now()}); !knows(chris) {
			r.Error("someone who was seen to join is still taken for an outsider")
		}
		if r.pass(5 * time.Minute); !knows(alex) {
			r.Error("someone who joined unseen is never asked about again")
		}
	})
}
