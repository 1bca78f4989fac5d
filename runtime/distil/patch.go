package distil

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

const (
	maxPatches       = 30
	maxAbstractChars = 300
	maxTextChars     = 4000
)

// A proposal is the model's answer. Nothing in it is trusted.
type proposal struct {
	Patches []patch      `json:"patches"`
	Styles  []stylePatch `json:"styles"`
	// Read and Search ask to see more.
	Read   []number `json:"read"`
	Search string   `json:"search"`
}

// asks reports whether it only asks to see more.
func (p proposal) asks() bool {
	return len(p.Patches)+len(p.Styles) == 0 && (len(p.Read) > 0 || p.Search != "")
}

type patch struct {
	Op       string              `json:"op"`
	Memory   number              `json:"memory"`
	Type     identity.MemoryType `json:"type"`
	Name     string              `json:"name"`
	Abstract string              `json:"abstract"`
	Text     string              `json:"text"`
	Cites    []number            `json:"cites"`
}

type stylePatch struct {
	Facet identity.Facet `json:"facet"`
	Value string         `json:"value"`
	Cites []number       `json:"cites"`
}

// A number names a message or a memory as the prompt did: 3, "3" or "m3".
type number int64

func (n *number) UnmarshalJSON(data []byte) error {
	if digits := strings.Trim(string(data), `"m[]`); digits != "" {
		return json.Unmarshal([]byte(digits), (*int64)(n))
	}
	return nil
}

// schema holds to the proposal's shape those models that can be held. Its bounds
// stop a small one that would repeat itself for ever.
func (b *batch) schema() json.RawMessage {
	list := func(values any) []byte {
		text, _ := json.Marshal(values) // strings and numbers always encode
		return text
	}
	ops := []string{"add", "update", "supersede", "delete"}
	if len(b.memories) == 0 {
		ops = ops[:1]
	}
	const text = `{"type":"string"}`
	var shown []identity.Seq
	var size int
	for _, m := range b.messages {
		shown, size = append(shown, m.ID.Seq()), size+len(m.Body())
	}
	// There is room for a patch to each message, sentence and memory, and one more.
	most := min(len(shown)+size/100+len(b.memories)+1, maxPatches)
	numbers := fmt.Sprintf(`{"type":"array","items":{"type":"integer","enum":%s},"minItems":1,"maxItems":%d}`, list(shown), len(shown))
	return fmt.Appendf(nil, `{"type":"object","required":["patches"],"properties":{
		"patches":{"type":"array","maxItems":%[6]d,"items":{"type":"object","required":["op","cites","abstract","type","name"],"properties":{
			"op":{"enum":%[5]s},"cites":%[4]s,"abstract":%[3]s,"type":{"enum":%[1]s},"name":%[3]s,"text":%[3]s,"memory":{"type":"integer"}}}},
		"styles":{"type":"array","maxItems":%[7]d,"items":{"type":"object","required":["facet","value","cites"],"properties":{"facet":{"enum":%[2]s},"value":%[3]s,"cites":%[4]s}}},
		"read":{"type":"array","items":{"type":"integer"}},"search":%[3]s}}`,
		list(identity.DistilledTypes), list(identity.Facets), text, numbers, list(ops), most, len(identity.Facets))
}

// parse reads the first JSON object in an answer, whatever stands around it.
func parse(answer string) (p proposal, err error) {
	start := strings.IndexByte(answer, '{')
	if start < 0 {
		return p, errors.New("the answer holds no JSON object")
	}
	if err := json.NewDecoder(strings.NewReader(answer[start:])).Decode(&p); err != nil || p.Patches == nil && p.Styles == nil && !p.asks() {
		return p, errors.New("the answer is not JSON of the shape asked for") // the cause could quote the chat
	}
	if max(len(p.Patches), len(p.Styles)) > maxPatches {
		return p, fmt.Errorf("there are more than %d patches", maxPatches)
	}
	return p, nil
}

// A change is a patch that has been checked. With only old, it is a deletion.
type change struct {
	old, next *identity.Memory
	// origins are the memories whose words next may repeat.
	origins []identity.MemoryID
}

type styleChange struct {
	facet   identity.Facet
	value   string
	message identity.Message
}

// check turns a proposal into changes, and says what was wrong with the rest.
func (b *batch) check(p proposal) (changes []change, styles []styleChange, err error) {
	for i, patch := range p.Patches {
		c, problem := b.checkPatch(patch)
		if problem == nil && c.old != nil && slices.ContainsFunc(changes, func(o change) bool { return o.old != nil && o.old.ID == c.old.ID }) {
			problem = errors.New("that memory has a patch already")
		}
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("patch %d: %w", i+1, problem))
		} else {
			changes = append(changes, c)
		}
	}
	for i, style := range p.Styles {
		cited, problem := b.cited(style.Cites)
		if problem == nil {
			_, problem = owner(identity.Preference, cited)
		}
		if problem == nil && !style.Facet.Allows(style.Value) {
			problem = errors.New("that facet or value is not on the list")
		}
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("style %d: %w", i+1, problem))
		} else {
			styles = append(styles, styleChange{style.Facet, style.Value, cited[len(cited)-1]})
		}
	}
	return changes, styles, err
}

// cited finds the messages that a patch cites among those that the model was shown.
func (b *batch) cited(numbers []number) (messages []identity.Message, err error) {
	for _, n := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		i := slices.IndexFunc(b.messages, func(m identity.Message) bool { return m.ID.Seq() == identity.Seq(n) })
		if i < 0 {
			return nil, fmt.Errorf("message %d was not shown", n)
		}
		messages = append(messages, b.messages[i])
	}
	if !slices.ContainsFunc(messages, func(m identity.Message) bool { return b.fresh(m.ID) }) {
		return nil, errors.New("it must cite one of the new messages")
	}
	return messages, nil
}

// owner is whose memory of a type the cited messages make. The zero peer stands
// for the room or, for a lesson, the agent.
func owner(t identity.MemoryType, cited []identity.Message) (nobody identity.Peer, err error) {
	var people []identity.Peer
	var ownWork, notTheirs bool
	for _, m := range cited {
		ownWork = ownWork || m.Kind == identity.Answered || m.Kind == identity.Asked && !m.Speaker.Bot
		if m.Speaker.Bot || strings.TrimSpace(m.Text) == "" && len(m.Quotes) > 0 {
			notTheirs = true
		} else if !slices.ContainsFunc(people, func(p identity.Peer) bool { return p.ID == m.Speaker.ID }) {
			people = append(people, m.Speaker)
		}
	}
	switch {
	case !slices.Contains(identity.DistilledTypes, t):
		return nobody, errors.New("there is no such type")
	case t.Lesson() && !ownWork:
		return nobody, errors.New("a lesson must cite your own reply, or a person's message to you")
	case t.Lesson():
		return nobody, nil
	case len(people) == 0:
		return nobody, errors.New("it must cite a person's own words")
	case t.Personal() && (len(people) > 1 || notTheirs):
		return nobody, errors.New("it must cite one person's own words, and nothing else")
	case t == identity.Decision || len(people) > 1 || notTheirs:
		return nobody, nil
	}
	return people[0], nil
}

func (b *batch) checkPatch(p patch) (c change, err error) {
	cited, err := b.cited(p.Cites)
	if err != nil {
		return c, err
	}
	if p.Op != "add" {
		i := slices.IndexFunc(b.memories, func(m identity.Memory) bool { return m.ID == identity.MemoryID(p.Memory) })
		if i < 0 {
			return c, errors.New(`"memory" must be the number of one that was shown`)
		}
		old := b.memories[i]
		c.old, p.Type, p.Name = &old, old.Type, old.Name
	}
	peer, err := owner(p.Type, cited)
	if err != nil {
		return c, err
	} else if c.old != nil && c.old.Peer.ID != 0 && c.old.Peer.ID != peer.ID && (p.Type.Personal() || p.Op == "delete") {
		return c, errors.New("only its owner's own words can do that")
	}

	abstract := memoryclient.Clip(strings.Join(strings.Fields(p.Abstract), " "), maxAbstractChars)
	m := identity.Memory{
		Agent: b.turn.Agent(), Room: b.turn.Room().ID, Sources: b.sources(), Peer: peer, Type: p.Type,
		Name: memoryclient.Slug(cmp.Or(p.Name, abstract)), Abstract: abstract, Text: memoryclient.Clip(strings.TrimSpace(p.Text), maxTextChars),
	}
	switch {
	case (p.Op == "supersede" || p.Op == "delete") && cited[len(cited)-1].Time.Before(c.old.Time):
		return c, errors.New("older words cannot undo a newer memory")
	case p.Op == "delete":
		return c, nil
	case abstract == "":
		return c, errors.New(`"abstract" is empty`)
	case p.Op == "update":
		m.ID, m.Cites, m.Time, m.Text = c.old.ID, slices.Clone(c.old.Cites), c.old.Time, cmp.Or(m.Text, c.old.Text)
		if len(c.old.Cites) == 0 {
			m.ID = 0 // a note could not be distilled again, so it stays as history
		}
		if c.old.Peer.ID != peer.ID {
			m.Peer = identity.Peer{} // several have spoken now
		}
	case p.Op != "add" && p.Op != "supersede":
		return c, errors.New("there is no such op")
	}
	for _, message := range cited {
		if slices.Contains(m.Cites, message.ID) {
			continue
		}
		if m.Cites = append(m.Cites, message.ID); message.Time.After(m.Time) {
			m.Time = message.Time
		}
	}
	c.next = &m
	return c, nil
}
