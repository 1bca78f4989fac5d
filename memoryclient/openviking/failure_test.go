package openviking

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/local"
	"vikingbot/memoryclient/memorytest"
)

const (
	secret  = "5ecret-key"
	healthy = `{"status":"ok","version":"1","auth_mode":"api_key","account_id":"acme","user_id":"bot","role":"user"}`
)

// A pretender is a server that misbehaves as no real one can be made to.
type pretender func(*http.Request) (status int, body string)

func (p pretender) RoundTrip(r *http.Request) (*http.Response, error) {
	status, body := http.StatusOK, healthy
	if r.URL.Path != "/health" {
		status, body = p(r)
	}
	if status == 0 {
		return nil, errors.New("malformed response " + secret)
	}
	return &http.Response{StatusCode: status, Header: http.Header{"Location": {"/elsewhere"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func (p pretender) client() *Client {
	c := NewClient(configs.OpenViking{URL: "http://127.0.0.1:1", Key: secret})
	c.transport = p
	return c
}

func (p pretender) stacks(t *testing.T, log io.Writer, limits configs.RecallLimits) *memorytest.Stacks {
	return memorytest.NewStacks(t, func(_ testing.TB, j *journal.Journal) memoryclient.Library {
		uses := func(room identity.Room) bool { return room.Name != "offline" }
		return NewLibrary(local.NewLibrary(j, nil), j, p.client(), configs.OpenViking{Limits: limits}, uses, slog.New(slog.NewTextHandler(log, nil)))
	})
}

func TestASlowServerCostsThreeDeadlinesAndThenOneEachRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var well atomic.Bool
		var log bytes.Buffer
		s := pretender(func(r *http.Request) (int, string) {
			if !well.Load() {
				<-r.Context().Done()
				return 0, ""
			}
			return http.StatusOK, `{"status":"ok","result":{"resources":[{"uri":"viking://resources/a.md","score":0.9,"content":"Book early."}]}}`
		}).stacks(t, &log, configs.RecallLimits{})
		s.Learn("team", "Maya", identity.Memory{Abstract: "The offsite is in Oslo."})
		turn := s.As("Maya", identity.Member, "team")
		ask := func(want time.Duration, parts ...string) {
			t.Helper()
			began := time.Now()
			if memorytest.Has(t, s.Remind(turn, "offsite", 4000), append(parts, "Oslo")...); time.Since(began) != want {
				t.Errorf("recall took %v, not %v", time.Since(began), want)
			}
		}
		for _, want := range []time.Duration{recallPatience, recallPatience, recallPatience, 0, 0} {
			ask(want)
		}
		time.Sleep(restFor)
		ask(recallPatience)
		well.Store(true)
		ask(0)
		time.Sleep(restFor)
		ask(0, "Book early.")
		if strings.Count(log.String(), "goes on without") != 1 || strings.Count(log.String(), "answers again") != 1 {
			t.Error(log.String())
		}
	})
}

func TestNonsenseIsNeitherBelievedNorRepeated(t *testing.T) {
	hits := func(uris ...string) string {
		for i, uri := range uris {
			uris[i] = fmt.Sprintf(`{"uri":%q,"score":0.9,"content":"planted"}`, uri)
		}
		return `{"status":"ok","result":{"memories":[` + strings.Join(uris, ",") + `]}}`
	}
	for _, answer := range []struct {
		status int
		body   string
	}{
		{0, ""}, {200, ""}, {200, "<html>" + secret}, {200, `{"status":"ok","result":null}`}, {200, `{"status":"ok","result":7}`}, {200, `[]`}, {307, ""},
		{401, `{"error":{"code":"UNAUTHENTICATED","message":"` + secret + `"}}`}, {500, `{"error":{"code":"` + secret + `"}}`}, {404, "no such page"},
		{200, hits("viking://user/bot/peers/U1/memories/profile.md", "viking://resources/../user/bot/sessions/a.md", "viking://resources-x/a.md", "viking://resources/.overview.md", "viking://resources//", "")},
	} {
		var log bytes.Buffer
		server := pretender(func(*http.Request) (int, string) { return answer.status, answer.body })
		s := server.stacks(t, &log, configs.RecallLimits{})
		s.Learn("team", "Maya", identity.Memory{Abstract: "The offsite is in Oslo."})
		turn := s.As("Maya", identity.Member, "team")
		for range tripAfter {
			text := s.Remind(turn, "offsite", 4000)
			memorytest.Has(t, text, "Oslo")
			memorytest.Lacks(t, text, "planted")
		}
		_, _, err := server.client().files(context.Background(), "viking://user/bot/peers", 1)
		if memorytest.Lacks(t, fmt.Sprint(&log, err), secret); err == nil || missing(err) {
			t.Errorf("%v was taken for a listing, or for a missing folder", answer)
		}
	}
}

func TestLimitsAndChannelsAreObeyed(t *testing.T) {
	var calls atomic.Int32
	s := pretender(func(*http.Request) (int, string) {
		calls.Add(1)
		return http.StatusOK, `{"status":"ok","result":{}}`
	}).stacks(t, io.Discard, configs.RecallLimits{Events: 2, Experiences: 5, LessonChars: 130})
	for _, word := range []string{"amber", "birch", "cedar"} {
		for _, kind := range []identity.MemoryType{identity.Event, identity.Entity, identity.Experience} {
			s.Learn("offline", "Maya", identity.Memory{Type: kind, Abstract: fmt.Sprint("offsite ", kind, word)})
		}
	}
	text := s.Remind(s.As("Maya", identity.Member, "offline"), "offsite", 8000)
	if got := [4]int{strings.Count(text, "'s event"), strings.Count(text, "'s entity"), strings.Count(text, "your experience"), int(calls.Load())}; got != [4]int{2, 0, 1, 0} {
		t.Errorf("events, entities, experiences and calls are %v in:\n%s", got, text)
	}
}

func TestTheOriginalsPeersAreFoundByPlatformID(t *testing.T) {
	encoded := "ext-" + base64.RawURLEncoding.EncodeToString([]byte("123|maya"))
	peers, err := pretender(func(*http.Request) (int, string) {
		var entries []string
		for _, name := range []string{"123", encoded, "1234", "maya@example.com", "vb-abcdefghijklmnopqr-p1"} {
			entries = append(entries, `{"isDir":true,"uri":"viking://user/bot/peers/`+name+`"}`)
		}
		return http.StatusOK, `{"status":"ok","result":[` + strings.Join(entries, ",") + `]}`
	}).client().legacyPeers(t.Context(), "viking://user/bot/")
	for text, want := range map[string][]string{
		"telegram:123": {"123", encoded}, "email:maya@example.com": {"maya@example.com"}, "user:123": nil, "key:1234": nil, "slack:vb-abcdefghijklmnopqr-p1": nil,
	} {
		if alias, _ := identity.ParseAlias(text); !slices.Equal(peers.of(alias), want) || err != nil {
			t.Errorf("%s is %v, %v", text, peers.of(alias), err)
		}
	}
}

type unmetered struct{}

func (unmetered) Allows(journal.Spender) bool { return true }
func (unmetered) Today() time.Time            { return time.Now() }

func TestWhatIsDueAndWhatIsNeverSent(t *testing.T) {
	w := memorytest.NewStacks(t, func(testing.TB, *journal.Journal) memoryclient.Library { return nil })
	s := &Syncer{Journal: w.Journal, Sends: func(r identity.Room) bool { return r.Name != "offline" }, Every: 3, Meter: unmetered{}}
	say := func(room string, age time.Duration, n int) identity.MessageID {
		return w.Post(room, slices.Repeat([]identity.Message{{Speaker: identity.Peer{Name: "Maya"}, Time: time.Now().Add(-age), Content: identity.Content{Text: "hi"}}}, n)...)
	}
	write := func(change func(*journal.Tx) error) {
		if err := errors.Join(w.Journal.Write(t.Context(), change), w.Journal.EnrolSync(t.Context())); err != nil {
			t.Fatal(err)
		}
	}
	next := func(quietSince time.Time, want string) {
		t.Helper()
		run, err := s.next(quietSince)
		live, liveErr := w.Journal.Live(run)
		if got := fmt.Sprint(run.First.Seq(), run.Last.Seq(), len(live)); got != want || errors.Join(err, liveErr) != nil {
			t.Fatalf("next is %s, not %s: %v, %v", got, want, err, liveErr)
		} else if run.Last != 0 {
			write(func(tx *journal.Tx) error { return tx.MarkSynced(run) })
		}
	}
	distilled := say("team", 0, 2)
	write(func(tx *journal.Tx) error { return tx.MarkDistilled(identity.DefaultAgent, distilled, distilled, "") })
	say("offline", 0, 9)
	say("team", 30*24*time.Hour, 10)
	say("team", 0, 5)
	busy, quiet, onRequest := time.Now().Add(-time.Hour), time.Now().Add(time.Hour), time.Time{}
	next(onRequest, "0 0 0")
	next(busy, "3 12 0")
	next(busy, "13 15 3")
	next(busy, "0 0 0")
	next(quiet, "16 17 2")
	asked := say("team", 0, 1)
	write(func(tx *journal.Tx) error { return tx.RequestDistilling(asked, identity.DefaultAgent) })
	next(onRequest, "18 18 1")
	next(quiet, "0 0 0")
}

func TestATaskThatNeverEndsIsCancelledOrReported(t *testing.T) {
	for _, cancellable := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			began, status := time.Now(), "running"
			client := pretender(func(r *http.Request) (int, string) {
				result := "{}"
				switch route := strings.TrimPrefix(r.URL.Path, "/api/v1/"); {
				case route == "tasks":
					result = fmt.Sprintf(`[{"task_id":"t","status":%q,"updated_at":%d.5}]`, status, began.Unix())
				case route == "tasks/t/cancel" && !cancellable:
					return http.StatusForbidden, ""
				case route == "tasks/t/cancel":
					status = "cancelled"
				case route == "fs/tree":
					result = "[]"
				case strings.HasPrefix(route, "sessions/"):
					result = `{"commit_count":1}`
				}
				return http.StatusOK, `{"status":"ok","result":` + result + `}`
			}).client()
			var log bytes.Buffer
			w := memorytest.NewStacks(t, func(testing.TB, *journal.Journal) memoryclient.Library { return nil })
			w.Post("team", identity.Message{Speaker: identity.Peer{Name: "Maya"}, Time: began, Content: identity.Content{Text: "hi"}})
			s := &Syncer{Client: client, Journal: w.Journal, Sends: func(identity.Room) bool { return true }, Every: 1, Zone: time.UTC, Meter: unmetered{}, Log: slog.New(slog.NewTextHandler(&log, nil))}
			run := func() {
				ctx, cancel := context.WithTimeout(t.Context(), 10500*time.Millisecond)
				defer cancel()
				s.Run(ctx, nil)
			}
			if run(); log.Len() > 0 || status != "running" {
				t.Errorf("a young task is %s, with the log %s", status, &log)
			}
			time.Sleep(stuckAfter)
			if run(); cancellable {
				memorytest.Has(t, fmt.Sprint(&log, s.Check(t.Context())), "will be sent again", "failed to learn")
			} else {
				memorytest.Has(t, log.String(), "restart it")
				memorytest.Has(t, fmt.Sprint(s.Check(t.Context())), "restart it")
				memorytest.Has(t, fmt.Sprint(s.Purge(t.Context())), "restart it")
			}
		})
	}
}

// A file that was put back must not look changed, or lose words.
func TestAMemoryWrittenBackReadsTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"# ", "\n", "\n\n", " ", "word ", "- item", "会议", strings.Repeat("x", 170), strings.Repeat("long ", 40), "\r\n"}
	letters := strings.NewReplacer(" ", "", "\n", "", "\r", "", "#", "")
	for range 2000 {
		var text string
		for range random.IntN(20) {
			text += pieces[random.IntN(len(pieces))]
		}
		once := written(saying(identity.Memory{}, text))
		if twice := written(saying(identity.Memory{}, once)); once != twice || letters.Replace(once) != letters.Replace(text) {
			t.Fatalf("%q became %q, and then %q", text, once, twice)
		}
	}
}
