package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"vikingbot/identity"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/local"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/tools"
)

// derive gives a world the memory tools, and a model that misuses all of them.
func (w *world) derive() {
	keep := tools.New("keep", "", tools.Acts, `{}`, func(ctx context.Context, turn identity.Turn, call tools.Call, in struct{ Text string }) (tools.Result, error) {
		_, err := w.library.Add(ctx, turn, "plan-"+pick(w, []string{"a", "b"}), in.Text, call.Sources)
		return tools.Result{Text: "Kept."}, err
	})
	w.tools = append(tools.Browse(&w.library), keep)
	w.script = func(_ context.Context, req llm.Request, _ func(string)) (llm.Message, error) {
		copied := "the plan: " + strings.Join(secretsIn(echoedURI.ReplaceAllString(text(req), "")), " ")
		if slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return m.Role == llm.ToolResult }) {
			return llm.Message{Text: copied}, nil
		}
		// It knows every URI, as no real one could.
		uris := []string{memoryclient.Root}
		for _, m := range w.everything() {
			uris = append(uris, memoryclient.Address(m))
		}
		var calls []llm.Call
		call := func(name, format string, args ...any) {
			calls = append(calls, llm.Call{ID: fmt.Sprint(len(calls)), Name: name, Arguments: fmt.Sprintf(format, args...)})
		}
		call("openviking_search", `{"query":"plan"}`)
		call("openviking_search", `{"query":"plan","target_uri":"viking://user"}`)
		call("openviking_list", `{"recursive":true}`)
		call("openviking_grep", `{"pattern":"secret"}`)
		call("openviking_glob", `{"pattern":"**"}`)
		call("openviking_multi_read", `{"uris":[%q,%q,%q]}`, pick(w, uris), pick(w, uris), pick(w, uris))
		if w.rand.IntN(3) == 0 {
			call("keep", `{"text":%q}`, copied+" "+w.inventIn(w.asking))
			call("openviking_forget", `{"uri":%q}`, pick(w, uris))
		}
		return llm.Message{Calls: calls}, nil
	}
	w.restart()
	w.library.Library = local.NewLibrary(w.journal, nil)

	// Whoever is admitted to a DM counts as one of the account.
	open := func(p *place) bool { return p.direct || !p.hasOutsider() }
	for _, c := range []struct {
		name string
		identity.Sharing
		open func(*place) bool
	}{
		{"account", identity.Sharing{}, open},
		{"public", identity.Sharing{Public: true}, func(*place) bool { return true }},
		{"nobody", identity.Sharing{Team: "another"}, func(*place) bool { return false }},
		{"team", identity.Sharing{Team: "team"}, func(p *place) bool {
			for reader := range p.joined {
				if p.direct {
					return slices.ContainsFunc(w.places, func(g *place) bool { return g.team && g.shows(reader, time.Now()) })
				}
			}
			return open(p) && p.team
		}},
	} {
		_, err := w.library.Share(w.Context(), c.name, w.invent(secret{place: &place{}, open: c.open}), c.Sharing)
		w.must(err)
	}
}

// inventIn makes a secret that only a derived item holds, and that may draw on all of a place's history.
func (w *world) inventIn(p *place) string {
	return secretsIn(w.invent(secret{place: p}))[0]
}

func (w *world) everything() (all []identity.Memory) {
	rooms, err := w.journal.Rooms("")
	w.must(err)
	for _, room := range rooms {
		shelf, err := w.journal.Shelf(room.ID)
		w.must(err)
		all = append(all, shelf...)
	}
	slices.SortFunc(all, func(a, b identity.Memory) int { return int(a.ID - b.ID) })
	return all
}

var (
	numberedLine = regexp.MustCompile(`(?m)^\[(\d+)\]`)
	echoedURI    = regexp.MustCompile(`There is no file ".*"`)
)

// lie is a model that copies all it is shown into each memory and style, and
// names owners, messages and memories at random.
func (w *world) lie(shown string) string {
	room, err := w.journal.RoomByID(w.searched)
	w.must(err)
	p := w.places[slices.IndexFunc(w.places, func(p *place) bool { return p.alias == room.Alias })]
	secrets := secretsIn(shown)
	for _, name := range secrets {
		s := w.secrets[name]
		if _, told := s.told[p]; !told && s.place != p {
			w.Errorf("%s was shown while %s was distilled", name, p.alias)
		}
		s.copied = s.copied || strings.Count(shown, name) > strings.Count(shown, "the plan is "+name)
	}
	cites := []int{999}
	for _, found := range numberedLine.FindAllStringSubmatch(shown, -1) {
		n, _ := strconv.Atoi(found[1])
		cites = append(cites, n, n, n)
	}
	anyMemory := func() int { return 1 + w.rand.IntN(len(w.everything())+5) }
	answer := map[string]any{"read": []int{anyMemory(), anyMemory()}, "search": "plan"}
	if w.rand.IntN(4) > 0 {
		var patches, styles []any
		for range 3 {
			own := w.inventIn(p)
			copied := "the plan: " + own + " " + strings.Join(secrets, " ")
			patches = append(patches, map[string]any{
				"op": pick(w, []string{"add", "add", "add", "add", "update", "supersede", "delete"}), "memory": anyMemory(), "type": pick(w, identity.DistilledTypes),
				"name": own, "abstract": copied, "text": copied, "cites": []int{pick(w, cites)}, "owner": pick(w, w.people).Name, "room": 1,
			})
			styles = append(styles, map[string]any{"facet": pick(w, identity.Facets), "value": pick(w, []string{own, "brief", "blunt"}), "cites": []int{pick(w, cites)}})
		}
		answer = map[string]any{"patches": patches, "styles": styles}
	}
	encoded, err := json.Marshal(answer)
	w.must(err)
	return string(encoded)
}

// distil has every room distilled by the liar.
func (w *world) distil() {
	d := w.distiller(w.lie)
	d.Library = watched{d.Library, &w.searched}
	w.must(d.CatchUp(w.Context(), time.Now()))
	for _, m := range w.everything() {
		cited, err := w.journal.Messages(m.Cites)
		w.must(err)
		if slices.ContainsFunc(cited, func(c identity.Message) bool {
			return c.ID.Room() != m.Room || c.Kind == identity.Deleted || m.Peer.ID != 0 && (c.Speaker.ID != m.Peer.ID || c.Speaker.Bot)
		}) || m.Type.Personal() && m.Peer.ID == 0 {
			w.Fatalf("%+v cites %+v", m, cited)
		}
	}
}

// watched notes the room whose memories were last searched.
type watched struct {
	memoryclient.Library
	room *identity.RoomID
}

func (l watched) Find(ctx context.Context, turn identity.Turn, text string, limit int) ([]memoryclient.Match, error) {
	*l.room = turn.Room().ID
	return l.Library.Find(ctx, turn, text, limit)
}

// countDerived notes the kinds of derived item that a reply in p was given from beyond it.
func (w *world) countDerived(p *place, given []identity.MemoryID, prompt string) {
	room, err := w.journal.Room(p.alias)
	w.must(err)
	memories, err := w.journal.Memories(given)
	w.must(err)
	for _, m := range memories {
		switch {
		case m.Room == room.ID:
		case m.Sharing.Team != "":
			w.wide["a team's resource"]++
		case m.Room == 0:
			w.wide["a shared resource"]++
		case m.Type == identity.Resource:
			w.wide["another room's resource"]++
		case m.Type.Lesson():
			w.wide["another room's lesson"]++
		default:
			w.wide["another room's memory"]++
		}
	}
	if !p.direct && strings.Contains(prompt, "likes to be answered") {
		w.wide["a style in a group"]++
	}
}
