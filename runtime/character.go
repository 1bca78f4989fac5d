package runtime

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"vikingbot/configs"
	"vikingbot/internal/journal"
)

const (
	// characterFresh is how long another process's rewrite may go unseen.
	characterFresh = time.Second
	// MaxTraitChars is the longest rewrite.
	MaxTraitChars = 60_000
)

// A Trait is an agent's identity or its soul.
type Trait struct {
	// Name is "identity" or "soul".
	Name string
	// Text is what holds, and Original what the persona's file says.
	Text, Original string
	// Rewritten is set while a stored text takes the file's place.
	Rewritten bool
}

// A Character is the part of a persona that an admin can rewrite while the
// agent runs. It is safe for concurrent use.
type Character struct {
	journal *journal.Journal

	mu     sync.Mutex
	read   time.Time
	traits []Trait
}

// NewCharacter starts from a persona's files. It does no I/O.
func NewCharacter(j *journal.Journal, p configs.Persona) *Character {
	return &Character{journal: j, traits: []Trait{{"identity", p.Identity, p.Identity, false}, {"soul", p.Soul, p.Soul, false}}}
}

// Traits are as they were at most a moment ago or, if they cannot be read, as
// they last were. The caller must not change them.
func (c *Character) Traits() []Trait {
	traits, _ := c.since(time.Now().Add(-characterFresh))
	return traits
}

// Stored is Traits as they are now.
func (c *Character) Stored() ([]Trait, error) { return c.since(time.Now()) }

func (c *Character) since(t time.Time) ([]Trait, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.read.After(t) {
		return c.traits, nil
	}
	began := time.Now()
	rewrites, err := c.journal.Rewrites()
	if err != nil {
		return c.traits, err
	}
	c.read, c.traits = began, slices.Clone(c.traits)
	for i := range c.traits {
		trait := &c.traits[i]
		trait.Text, trait.Rewritten = trait.Original, false
		for _, w := range rewrites {
			if w.File == trait.Name {
				trait.Text, trait.Rewritten = w.Text, true
			}
		}
	}
	return c.traits, nil
}

// Texts are the traits by name.
func (c *Character) Texts() map[string]string {
	texts := map[string]string{}
	for _, trait := range c.Traits() {
		texts[trait.Name] = trait.Text
	}
	return texts
}

// prompt is the traits as they open a prompt. A nil Character has none.
func (c *Character) prompt() (text string) {
	if c != nil {
		for _, trait := range c.Traits() {
			text += trait.Text + "\n\n"
		}
	}
	return text
}

// Rewrite stores a trait's text. An empty one, or the file's own, has the file hold again.
func (c *Character) Rewrite(ctx context.Context, name, text string) error {
	traits := c.Traits()
	i := slices.IndexFunc(traits, func(t Trait) bool { return t.Name == name })
	switch text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")); {
	case i < 0:
		return fmt.Errorf("%q is neither identity nor soul", name)
	case utf8.RuneCountInString(text) > MaxTraitChars:
		return fmt.Errorf("the %s is longer than %d characters, and would be sent with every request", name, MaxTraitChars)
	case text == traits[i].Original:
		text = ""
	}
	err := c.journal.Write(ctx, func(tx *journal.Tx) error { return tx.RewritePersona(journal.Rewrite{File: name, Text: text}) })
	if err == nil {
		_, err = c.Stored()
	}
	return err
}
