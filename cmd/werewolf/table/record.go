package table

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"vikingbot/cmd/werewolf/club"
	"vikingbot/cmd/werewolf/rules"
	"vikingbot/cmd/werewolf/score"
	"vikingbot/cmd/werewolf/words"
)

// A Stage is how far a game has come.
type Stage string

// The stages of a game. Finished and Stopped are final.
const (
	Seating     Stage = "seating"
	Playing     Stage = "playing"
	Remembering Stage = "remembering"
	Finished    Stage = "finished"
	Stopped     Stage = "stopped"
)

// A record is all that is stored of a game. What happened follows from it.
type record struct {
	words.Script
	Stage   Stage                      `json:"stage"`
	Seed    uint64                     `json:"seed"`
	Deal    rules.Deal                 `json:"deal"`
	Answers [rules.Seats][]club.Answer `json:"answers"`
	Tokens  int64                      `json:"tokens"`
	// Following is how many more games were ordered with it.
	Following int `json:"following"`
}

func (r *record) over() bool { return r.Stage == Finished || r.Stage == Stopped }

func (r *record) play() rules.Game {
	var replies rules.Replies
	for i, answers := range r.Answers {
		for _, a := range answers {
			replies[i] = append(replies[i], a.Reply)
		}
	}
	return rules.Play(r.Deal, r.Seed, replies)
}

// result has no winner unless the game was played to its end.
func (r *record) result() score.Result {
	log := r.play().Log
	board := log.Board()
	result := score.Result{Number: r.Game, Winner: board.Winner, Roles: r.Deal, Human: r.Human, Survivors: board.Alive, Days: board.Day, Tokens: r.Tokens}
	for _, e := range log {
		if e.Turn != 0 && e.Kind != rules.Refused {
			result.Moves++
		}
		if e.Kind == rules.Defaulted {
			result.Defaulted++
		}
	}
	return result
}

// A shelf is the folder of records, a file each.
type shelf string

const recordName = "%06d.json"

func (s shelf) path(game int) string { return filepath.Join(string(s), fmt.Sprintf(recordName, game)) }

// games lists the numbers of those stored, in order.
func (s shelf) games() (numbers []int, err error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(string(s))
	for _, file := range files {
		var n int
		if _, err := fmt.Sscanf(file.Name(), "%d.json", &n); err == nil && file.Name() == fmt.Sprintf(recordName, n) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func (s shelf) load(game int) (*record, error) {
	text, err := os.ReadFile(s.path(game))
	if err != nil {
		return nil, err
	}
	r := &record{}
	if json.Unmarshal(text, r) != nil || r.Game != game || !r.Deal.Valid() || !slices.Contains([]Stage{Seating, Playing, Remembering, Finished, Stopped}, r.Stage) {
		return nil, fmt.Errorf("%s is not the record of a game; restore it, or move it away", s.path(game))
	}
	return r, nil
}

// save replaces a record whole or not at all.
func (s shelf) save(r *record) error {
	path := s.path(r.Game)
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.MarshalWrite(file, r), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
