package openvikingtest

import (
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"vikingbot/internal/standin/modeltest"
)

const dimensions = 512

// An Extraction is the server's request to its model, to learn from one session.
type Extraction struct {
	modeltest.Request
	// Lines are the session's messages, and Peer is that of the first which has one.
	Lines []string
	Peer  string
}

// Offers reports whether the model may make a call, such as "create_events".
func (e Extraction) Offers(call string) bool { return strings.Contains(e.System, "- sdk."+call+"(") }

// A Model answers the server. It is safe for concurrent use.
type Model struct {
	mu      sync.Mutex
	scripts map[string]func(Extraction) modeltest.Reply
}

// On has script answer each extraction whose messages hold a word, so that tests
// can share a server. Others learn nothing.
func (m *Model) On(word string, script func(Extraction) modeltest.Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.scripts == nil {
		m.scripts = map[string]func(Extraction) modeltest.Reply{}
	}
	m.scripts[word] = script
}

// Program is an answer that makes some calls, in the language that the server asks for.
func Program(calls ...string) modeltest.Reply {
	return modeltest.Reply{Text: strings.Join(append(slices.Clip(calls), "sdk.commit()"), "\n")}
}

var transcriptLine = regexp.MustCompile(`(?m)^\[\d+\]\[(\w+)\]\[([^\]]+)\]: (.*)$`)

func (m *Model) answer(r modeltest.Request) modeltest.Reply {
	if r.Inputs != nil {
		return embed(r.Inputs)
	} else if !strings.Contains(r.System, "sdk.commit") {
		return modeltest.Reply{Text: "A summary."}
	}
	e := Extraction{Request: r}
	for _, match := range transcriptLine.FindAllStringSubmatch(r.Prompt(), -1) {
		if e.Lines = append(e.Lines, match[3]); e.Peer == "" && match[1] == "user" {
			e.Peer = match[2]
		}
	}
	script := func(Extraction) modeltest.Reply { return Program() }
	m.mu.Lock()
	for word, s := range m.scripts {
		if strings.Contains(strings.Join(e.Lines, "\n"), word) {
			script = s
		}
	}
	m.mu.Unlock()
	return script(e)
}

// embed goes by the last five letters of each long word. So "workboats" finds
// "sailboats", which no search by words does.
func embed(texts []string) (reply modeltest.Reply) {
	for _, text := range texts {
		vector := make([]float32, dimensions)
		vector[0] = 0.01
		for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
			if len(word) >= 5 {
				vector[crc32.ChecksumIEEE([]byte(word[len(word)-5:]))%dimensions]++
			}
		}
		reply.Vectors = append(reply.Vectors, vector)
	}
	return reply
}
