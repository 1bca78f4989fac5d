package table

import (
	"errors"
	"io/fs"
	"slices"

	"vikingbot/cmd/werewolf/club"
	"vikingbot/cmd/werewolf/rules"
	"vikingbot/cmd/werewolf/words"
	"vikingbot/runtime/budget"
)

// A View is a game as the page may show it. While a person plays, it holds only
// what their seat may know.
type View struct {
	words.Script
	Stage  Stage   `json:"stage"`
	Scenes []Scene `json:"scenes"`
	// Waiting are the moves being asked for, as far as the viewer may know of them.
	Waiting   []rules.Ask `json:"waiting"`
	Following int         `json:"following"`
	// Notes is the person's GAME.md.
	Notes  string `json:"notes,omitzero"`
	Tokens int64  `json:"tokens,omitzero"`
}

// A Scene is an event, and how things then stood.
type Scene struct {
	rules.Event
	Board rules.Board `json:"board"`
	Given club.Given  `json:"given,omitzero"`
}

func (r *record) view() *View {
	game := r.play()
	v := &View{Script: r.Script, Stage: r.Stage, Following: r.Following}
	if r.Stage == Playing {
		v.Waiting = game.Asks
	}
	veiled := r.Human != rules.Nobody && len(game.Asks) > 0 && !r.over()
	if veiled {
		v.Notes, game.Log = r.Notes(r.Human, game.Log), game.Log.KnownTo(r.Human)
		v.Waiting = slices.DeleteFunc(v.Waiting, func(a rules.Ask) bool { return a.Seat != r.Human && !a.Move.Spoken() })
		for i, a := range v.Waiting {
			if a.Seat != r.Human {
				v.Waiting[i].Turn = 0 // it counts the seat's moves at night too
			}
		}
	} else {
		v.Tokens = r.Tokens
	}
	for i, e := range game.Log {
		scene := Scene{Event: e, Board: game.Log[:i+1].Board()}
		if scene.Turn = 0; e.Turn != 0 && !veiled {
			scene.Given = r.Answers[e.Seat-1][e.Turn-1].Given
		}
		v.Scenes = append(v.Scenes, scene)
	}
	return v
}

// A State is the table now.
type State struct {
	// Game is the latest, or nil.
	Game   *View `json:"game"`
	Busy   bool  `json:"busy"`
	Paused bool  `json:"paused"`
	// Trouble is what paused it, if no person did. OverBudget is set if that was the day's tokens.
	Trouble    string `json:"trouble,omitzero"`
	OverBudget bool   `json:"over_budget,omitzero"`
	PaceMillis int64  `json:"pace"`
	// Over counts the games that are.
	Over int `json:"over"`
}

// Watch returns the table's state, and a channel that is closed when it may have changed.
func (t *Table) Watch() (State, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := State{Busy: t.busy(), Paused: t.paused, OverBudget: errors.Is(t.trouble, budget.ErrSpent), PaceMillis: t.pace.Milliseconds(), Over: len(t.results)}
	if t.game != nil {
		s.Game = t.game.view()
	}
	if t.trouble != nil {
		s.Trouble = t.trouble.Error()
	}
	return s, t.changed
}

// ErrNoGame means that no game of that number is over.
var ErrNoGame = errors.New("there is no such game to replay")

// Replay is a game that is over, with all its secrets.
func (t *Table) Replay(game int) (*View, error) {
	r, err := t.shelf.load(game)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !r.over() {
		return nil, ErrNoGame
	} else if err != nil {
		return nil, err
	}
	return r.view(), nil
}
