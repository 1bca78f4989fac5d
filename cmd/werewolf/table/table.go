// Package table runs one game after another at a club, and keeps their records.
package table

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"vikingbot/cmd/werewolf/club"
	"vikingbot/cmd/werewolf/rules"
	"vikingbot/cmd/werewolf/score"
	"vikingbot/cmd/werewolf/words"
)

const (
	// MaxGames is the most in one order.
	MaxGames = 10_000
	// MaxSpeech is the most characters of a person's speech.
	MaxSpeech = 600
	// HumanSeat is where a person sits.
	HumanSeat rules.Seat = rules.Seats
)

// A Refusal is a request that cannot be met as things stand. It changed nothing.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// A Table is safe for concurrent use. Games move only while Play or Run runs.
type Table struct {
	club  *club.Club
	shelf shelf
	seed  uint64

	mu sync.Mutex
	// game is the latest, or nil. A record is replaced, and never changed.
	game *record
	// results are those of the games that are over, stopped ones included.
	results []score.Result
	paused  bool
	// trouble is what paused it, if no person did.
	trouble error
	pace    time.Duration
	// interrupt ends the step in hand.
	interrupt context.CancelFunc
	// changed is closed, and replaced, at each change.
	changed chan struct{}
}

// Open reads the records in dir. A game that was under way waits, paused. The
// seed and a game's number decide its deal.
func Open(c *club.Club, dir string, seed uint64) (*Table, error) {
	t := &Table{club: c, shelf: shelf(dir), seed: seed, interrupt: func() {}, changed: make(chan struct{})}
	numbers, err := t.shelf.games()
	for i := 0; i < len(numbers) && err == nil; i++ {
		if t.game, err = t.shelf.load(numbers[i]); err == nil && t.game.over() {
			t.results = append(t.results, t.game.result())
		}
	}
	t.paused = t.busy()
	return t, err
}

// busy reports whether an order is not yet done.
func (t *Table) busy() bool { return t.game != nil && (!t.game.over() || t.game.Following > 0) }

// change runs f under the lock, and tells whoever watches.
func (t *Table) change(f func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.changed)
	t.changed = make(chan struct{})
	return f()
}

// store makes r the latest game, if it can be saved.
func (t *Table) store(r record) error {
	if err := t.shelf.save(&r); err != nil {
		return err
	}
	if r.over() && !t.game.over() {
		t.results = append(t.results, r.result())
	}
	t.game = &r
	return nil
}

// An Order is some games to play in a row.
type Order struct {
	Games int `json:"games"`
	// Human seats a person at HumanSeat.
	Human    bool           `json:"human"`
	Language words.Language `json:"language"`
}

// Start begins an order's first game.
func (t *Table) Start(o Order) error {
	return t.change(func() error {
		switch {
		case t.busy():
			return Refusal("a game is under way; finish or stop it first")
		case o.Games < 1 || o.Games > MaxGames:
			return Refusal(fmt.Sprintf("the number of games must be from 1 to %d", MaxGames))
		case o.Language != words.English && o.Language != words.Chinese:
			return Refusal("the language must be en or zh")
		}
		s := words.Script{Language: o.Language}
		if o.Human {
			s.Human = HumanSeat
		}
		t.paused, t.trouble = false, nil
		return t.deal(s, o.Games-1)
	})
}

// deal stores the next game. Those that count for the groups come in mirrored
// pairs. A person's never do, since they could tell a deal from the one before.
func (t *Table) deal(s words.Script, following int) error {
	if s.Game = 1; t.game != nil {
		s.Game += t.game.Game
	}
	seed := rand.New(rand.NewPCG(t.seed, uint64(s.Game))).Uint64()
	r := record{Script: s, Stage: Seating, Seed: seed, Deal: rules.Shuffled(seed), Following: following}
	counted := slices.DeleteFunc(slices.Clone(t.results), func(r score.Result) bool { return !r.Counts() })
	if len(counted)%2 == 1 && s.Human == rules.Nobody {
		r.Deal = counted[len(counted)-1].Roles.Mirrored(seed)
	}
	return t.store(r)
}

// Pause holds the game once the moves in flight are made, or lets it go on.
func (t *Table) Pause(paused bool) {
	_ = t.change(func() error { // it cannot fail
		t.paused, t.trouble = paused && t.busy(), nil
		return nil
	})
}

// SetPace sets the least time that a step takes, so that a person can follow.
func (t *Table) SetPace(pace time.Duration) {
	_ = t.change(func() error { t.pace = pace; return nil }) // it cannot fail
}

// Stop gives up the order. A game without a winner then counts for nothing, and
// nobody remembers it.
func (t *Table) Stop() error {
	return t.change(func() error {
		if !t.busy() {
			return nil
		}
		r := *t.game
		if r.Following, r.Stage = 0, Stopped; len(r.play().Asks) == 0 {
			r.Stage = Finished
		}
		t.paused, t.trouble = false, nil
		t.interrupt()
		return t.store(r)
	})
}

// A Move is a person's reply to an ask. One with neither text nor choice passes.
type Move struct {
	Game int `json:"game"`
	Turn int `json:"turn"`
	rules.Reply
}

// Move makes the person's move.
func (t *Table) Move(m Move) error {
	if utf8.RuneCountInString(m.Text) > MaxSpeech {
		return Refusal(fmt.Sprintf("a speech may be at most %d characters", MaxSpeech))
	}
	return t.change(func() error { return t.answer(m.Game, HumanSeat, m.Turn, true, club.Answer{Reply: m.Reply}) })
}

var errNotAsked = Refusal("that move is not being asked for")

// answer stores a reply, if the game waits for it from that kind of player.
func (t *Table) answer(game int, seat rules.Seat, turn int, human bool, a club.Answer) error {
	if t.game == nil || t.game.Game != game || t.game.Stage != Playing || human != (seat == t.game.Human) ||
		!slices.ContainsFunc(t.game.play().Asks, func(a rules.Ask) bool { return a.Seat == seat && a.Turn == turn }) {
		return errNotAsked
	}
	r := *t.game
	r.Answers[seat-1] = append(slices.Clip(r.Answers[seat-1]), a)
	return t.store(r)
}

// Results are those of the games that are over, in order. A stopped one has no winner.
func (t *Table) Results() []score.Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.results)
}
