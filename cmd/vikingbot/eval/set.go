package eval

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/history"
)

// A Set is a history and labelled questions about it.
type Set struct {
	Messages  []channels.Message
	Questions []Question
}

// A Question is one line of a set's questions.
type Question struct {
	history.Question
	// Evidence holds the IDs of the messages that answer it.
	Evidence []history.Scalar `json:"evidence"`
	Category history.Scalar   `json:"category"`

	// Line is its place in its file.
	Line int `json:"-"`
	// Telling holds the text of the evidence that can be told from every other
	// message of the room, as "Yeah." cannot.
	Telling []string `json:"-"`
}

// Load reads a set. If questions is empty, messages must be named
// NAME.messages.jsonl and have NAME.questions.jsonl beside it.
func Load(messages, questions string, zone *time.Location) (*Set, error) {
	if questions == "" {
		name, ok := strings.CutSuffix(messages, "messages.jsonl")
		if !ok {
			return nil, fmt.Errorf("%s is not named NAME.messages.jsonl, so give the file of questions after it", messages)
		}
		questions = name + "questions.jsonl"
	}
	var set Set
	if err := set.readMessages(messages, zone); err != nil {
		return nil, err
	}
	return &set, set.readQuestions(questions)
}

func (s *Set) readMessages(name string, zone *time.Location) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	for m, err := range history.JSONLines(file, zone) {
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		s.Messages = append(s.Messages, m)
	}
	return nil
}

func (s *Set) readQuestions(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	rooms := s.rooms()
	for line, err := range history.Lines[Question](file) {
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		q := line.Value
		q.Line = line.Number
		if q.Telling, err = rooms[q.RoomName()].telling(q); err != nil {
			return fmt.Errorf("%s: line %d: %w", name, line.Number, err)
		}
		s.Questions = append(s.Questions, q)
	}
	return nil
}

// A room holds each message's text by its ID, and how often each text stands.
type room struct {
	texts  map[string]string
	copies map[string]int
}

func (s *Set) rooms() map[string]*room {
	rooms := map[string]*room{}
	for _, m := range s.Messages {
		r := rooms[m.Room.Alias.ID]
		if r == nil {
			r = &room{map[string]string{}, map[string]int{}}
			rooms[m.Room.Alias.ID] = r
		}
		if _, stored := r.texts[string(m.Key)]; !stored {
			text := strings.TrimSpace(m.Text)
			r.texts[string(m.Key)] = text
			r.copies[text]++
		}
	}
	return rooms
}

func (r *room) telling(q Question) (texts []string, err error) {
	if r == nil {
		return nil, fmt.Errorf("the messages have no room %q", q.Room)
	} else if len(q.Evidence) == 0 {
		return nil, errors.New(`"evidence" is missing`)
	}
	for _, id := range q.Evidence {
		text, ok := r.texts[strings.TrimSpace(string(id))]
		if !ok {
			return nil, fmt.Errorf("room %q has no message %q", q.Room, id)
		}
		if text != "" && r.copies[text] == 1 && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts, nil
}
