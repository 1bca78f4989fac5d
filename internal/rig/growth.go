//go:build linux

package rig

import (
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

var errUnanswered = errors.New("a question got no reply")

// talk makes up sentences whose words are as unevenly common as real ones.
type talk struct{ rank *rand.Zipf }

func newTalk() talk { return talk{rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 2, 20_000)} }

func (t talk) sentence() string {
	words := make([]string, 10)
	for i := range words {
		words[i] = "w" + letters(int(t.rank.Uint64()), 4)
	}
	return strings.Join(words, " ")
}

// history asks in one group when it holds Chatter messages, and again at 10 and
// 100 times as many. The questions share their words with the talk, so recall works hard.
func history(b *bench) (figures, error) {
	group, asker := b.newTeam()
	words, said := newTalk(), 0
	var sizes []figures
	for _, size := range []int{b.Chatter, 10 * b.Chatter, 100 * b.Chatter} {
		for ; said < size; said++ {
			b.telegram.Say(standin.Speech{Room: group, From: b.speaker(said).alias, Text: words.sentence()})
		}
		f, err := b.probe(asker, group, words)
		if err != nil {
			return nil, err
		}
		f["messages"] = size
		sizes = append(sizes, f)
	}
	return figures{"sizes": sizes}, nil
}

// rooms asks in a new DM and a new group beside no other rooms, and again beside
// a tenth of Rooms and all of them. Half of those are DMs and half groups.
func rooms(b *bench) (figures, error) {
	const askers = 3
	words, idle := newTalk(), 0
	var sizes []figures
	for step, size := range [askers]int{0, b.Rooms / 10, b.Rooms} {
		var opening []*question
		for ; idle < size; idle++ {
			if n := 1 + askers + idle; idle%2 == 0 {
				opening = append(opening, b.askDM(n))
			} else {
				b.telegram.Say(standin.Speech{Room: b.newGroup(n, 1), From: b.person(n).alias, Text: words.sentence()})
			}
		}
		asker := b.person(1 + step)
		if !b.await(opening...) {
			return nil, errUnanswered
		}
		inDM, err := b.probe(asker, asker.dm, words)
		if err != nil {
			return nil, err
		}
		inGroup, err := b.probe(asker, b.newGroup(1+step, 1), words)
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, figures{"idle_rooms": size, "dm": inDM, "group": inGroup})
	}
	return figures{"sizes": sizes}, nil
}

// probe measures Turns questions in a room, once the gateway has caught up.
func (b *bench) probe(from person, in identity.Alias, words talk) (figures, error) {
	ask := func() *question { return b.ask(from, in, words.sentence()) }
	for b.telegram.Unconfirmed() > 0 && b.gateway.running() && sleep(b.ctx, 10*time.Millisecond) {
		continue // A long backlog is silence too, and would count the question as lost.
	}
	if !b.await(ask()) {
		return nil, errUnanswered
	}
	sleep(b.ctx, b.Settle)
	return b.inSequence(ask), nil
}
