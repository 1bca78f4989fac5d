package local

import (
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/memorytest"
)

func openStore(_ testing.TB, j *journal.Journal) memoryclient.Memory {
	return New(j, slog.New(slog.DiscardHandler))
}

func TestConformance(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) { memorytest.Run(t, openStore) })
}

func TestNoMatchRecallsNothing(t *testing.T) {
	w := memorytest.NewWorld(t, openStore)
	w.Post("team", memorytest.Line("Maya", day, "What is the plan? She said that it is Friday."))
	for _, question := range []string{"", "👍", "what is the", "What is the zebra?", "Who said zebra?", "斑马"} {
		if text := w.Ask(w.Turn("team"), question); text != "" {
			t.Errorf("%q recalled %q", question, text)
		}
	}
}

func TestRanking(t *testing.T) {
	line := memorytest.Line
	for name, c := range map[string]struct {
		// The first is to be recalled, though the second is later.
		wanted, rival []identity.Message
		question      string
	}{
		"stem":            {[]identity.Message{line("Jo", 0, "bought cafés")}, []identity.Message{line("Jo", 0, "a cafe")}, "buying a cafe"},
		"phrase":          {[]identity.Message{line("Jo", 0, "red team blue box")}, []identity.Message{line("Jo", 0, "blue team red box")}, "the red team"},
		"speaker":         {[]identity.Message{line("Ann Lee", 0, "ship it")}, []identity.Message{line("Bo Lee", 0, "ship it")}, "Does Ann Lee want to ship?"},
		"when":            {[]identity.Message{line("Jo", 0, "shipped yesterday")}, []identity.Message{line("Jo", 0, "shipped somewhere")}, "When did we ship?"},
		"date, no year":   {[]identity.Message{line("Jo", 100*day, "shipped one")}, []identity.Message{line("Jo", 0, "shipped two")}, "What shipped in September?"},
		"words in a talk": {[]identity.Message{line("Jo", 0, "vendor pick"), line("Jo", 0, "a price")}, []identity.Message{line("Jo", 0, "vendor call"), line("Jo", 0, "a lunch")}, "vendor price"},
	} {
		t.Run(name, func(t *testing.T) {
			w := memorytest.NewWorld(t, openStore)
			for i, talk := range [][]identity.Message{c.wanted, c.rival} {
				for _, m := range talk {
					m.Time = m.Time.AddDate(-2, 0, i) // in a room long quiet
					w.Post("team", m)
				}
			}
			text := w.Recall(w.Turn("team"), memoryclient.Query{Text: c.question, Budget: 65}).Text
			memorytest.Has(t, text, c.wanted[0].Speaker.Name+": "+c.wanted[0].Text)
		})
	}
}

func TestMatchRaisesItsSittingOnly(t *testing.T) {
	w := memorytest.NewWorld(t, openStore)
	w.Post("team", memorytest.Chatter(segmentSize-1, 2*day)...)
	w.Post("team", memorytest.Line("Maya", day, "Which vendor?"), memorytest.Line("Chris", day, "Northwind."), memorytest.Line("Alex", time.Hour, "Lunch."))
	text := w.Ask(w.Turn("team"), "vendor")
	memorytest.Has(t, text, "Northwind")
	memorytest.Lacks(t, text, "routine", "Lunch")
}

func TestRoutineGivesOnlyItsLatest(t *testing.T) {
	w := memorytest.NewWorld(t, openStore)
	w.Post("team", memorytest.Chatter(150, day)...)
	found := w.Recall(w.Turn("team"), memoryclient.Query{Text: "another routine note", Budget: 4000})
	if len(found.Messages) != routineHits || !strings.HasSuffix(found.Text, "note 149") {
		t.Errorf("recalled:\n%s", found.Text)
	}
	memorytest.Has(t, w.Ask(w.Turn("team"), "routine note 17"), "note 17\n")
}

func TestHiddenWordsDoNotSwayTheRanking(t *testing.T) {
	var texts []string
	for _, hidden := range []string{"walrus", "heron"} {
		w := memorytest.NewWorld(t, openStore)
		w.Post("team", slices.Repeat([]identity.Message{memorytest.Line("Ada", 4*time.Hour+time.Second, hidden)}, 30)...)
		w.Post("team", memorytest.Line("Jo", 4*time.Hour, "walrus"), memorytest.Line("Jo", time.Hour, "heron"))
		texts = append(texts, w.Recall(w.Newcomer("team", 4*time.Hour), memoryclient.Query{Text: "walrus heron", Budget: 45}).Text)
	}
	if texts[0] != texts[1] || texts[0] == "" {
		t.Errorf("recalled %q", texts)
	}
}

func TestSegmentsAreAlikeHoweverMade(t *testing.T) {
	w := memorytest.NewWorld(t, openStore)
	store := w.Memory.(*Store)
	for n := 1; n < 50; n++ { // growing steps, with a recall after each
		lines := memorytest.Chatter(n, day)
		lines[0].Text = fmt.Sprint("会议 again and again, step ", n)
		if id := w.Post("team", lines...); n%10 == 0 {
			w.Edit(id.Room().At(identity.Seq(n)), "")
		}
		w.Ask(w.Turn("team"), "step")
	}
	room := w.Room("team")
	grown, err := store.index(t.Context(), room)
	if err == nil {
		err = store.Index(t.Context(), room.ID)
	}
	if err != nil || len(grown.segments) != 3 {
		t.Fatal(err, len(grown.segments))
	}
	for n, seg := range grown.segments {
		messages, _ := w.Journal.Range(room.ID, seqOf(n, -1), seqOf(n+1, -1))
		rebuilt := (*segment)(nil).extend(newAnalyzer(), messages)
		data, _ := w.Journal.Segment(room.ID.At(seqOf(n, 0)))
		stored, err := decodeSegment(data)
		if !reflect.DeepEqual(seg, rebuilt) || !reflect.DeepEqual(stored, rebuilt) {
			t.Errorf("segment %d differs from one made afresh (%v)", n, err)
		}
	}
}

func TestUnreadableSegmentIsMadeAgain(t *testing.T) {
	w := memorytest.NewWorld(t, openStore)
	id := w.Post("team", memorytest.Line("Maya", day, "walrus"))
	whole, _ := (*segment)(nil).extend(newAnalyzer(), memorytest.Chatter(1, day)).encode()
	for _, data := range [][]byte{{1}, whole[:len(whole)-1], append([]byte{segmentFormat + 1}, whole[1:]...)} {
		if err := w.Journal.SaveSegment(t.Context(), journal.Segment{First: id, Last: id, Data: data}, 0); err != nil {
			t.Fatal(err)
		}
		w.Restart()
		memorytest.Has(t, w.Ask(w.Turn("team"), "walrus"), "walrus")
	}
}

func TestEditPastAnOldTurnsHeadIsSeen(t *testing.T) {
	w := memorytest.NewWorld(t, openStore)
	w.Post("team", memorytest.Chatter(5, day)...)
	old := w.Turn("team")
	id := w.Post("team", memorytest.Line("Maya", day, "walrus"))
	if err := w.Memory.(*Store).Index(t.Context(), id.Room()); err != nil {
		t.Fatal(err)
	}
	w.Ask(old, "walrus") // loads a segment that is longer than this turn knows
	w.Edit(id, "heron")
	memorytest.Has(t, w.Ask(w.Turn("team"), "heron"), "heron")
}

func TestOldTurnCannotRecallWhatWasDeleted(t *testing.T) {
	w := memorytest.NewWorld(t, openStore)
	id := w.Post("team", memorytest.Line("Maya", day, "walrus"))
	old := w.Turn("team")
	memorytest.Has(t, w.Ask(old, "walrus"), "walrus")
	w.Edit(id, "")
	memorytest.Lacks(t, w.Ask(old, "walrus"), "Maya")
}

func TestPruningFindsTheSameBestMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.1, 2, 2000)
	sentence := func() (text string) {
		for range 2 + random.IntN(12) {
			text += fmt.Sprintf("w%dx ", zipf.Uint64())
		}
		return text
	}
	x, a := &index{head: 12 * segmentSize}, newAnalyzer()
	for range 12 {
		messages := make([]identity.Message, segmentSize)
		for i := range messages {
			messages[i].Text = sentence()
		}
		x.segments = append(x.segments, (*segment)(nil).extend(a, messages))
	}
	for range 100 {
		s := search{question: a.question(memoryclient.Query{Text: sentence()}), scopes: []*scope{{index: x, room: 1, since: math.MinInt64}}}
		s.measure()
		s.lookUp()
		s.weigh()
		const few = 8
		if all, got := s.matches(int(x.head)), s.matches(few); len(all) > few && !slices.Equal(got, all[:few]) || len(all) == 0 && len(s.keywords) > 0 {
			t.Fatalf("got %v, want the first of %d: %v", got, len(all), all[:min(few, len(all))])
		}
	}
}
