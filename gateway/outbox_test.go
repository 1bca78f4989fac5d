package gateway_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/channels/telegram"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/database"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
)

// once fails the first send.
func once(err error) func(channels.Post) error {
	return func(channels.Post) (first error) {
		first, err = err, nil
		return first
	}
}

// splitAt has the rig's channel write as Telegram does, in parts of a size.
func (r *rig) splitAt(limit int) {
	channel, err := telegram.New(configs.Telegram{Token: "1:token", APIBase: "http://127.0.0.1"}, nil)
	r.must(err)
	r.traits.Format = channel.Traits().Format
	r.traits.Format.Limit = limit
}

func TestF15RateLimitIsWaitedOutAndHoldsUpNoOtherRoom(t *testing.T) {
	for name, global := range map[string]bool{"one room": false, "the whole login": true} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.refuse = once(&channels.RateLimit{Wait: 45 * time.Second, Global: global})
				r.say(launch, maya, "@bot hello")
				r.say(general, chris, "@bot hello")
				r.pass(44 * time.Second)
				if r.posted(launch); len(r.postsIn(general)) == 0 != global {
					r.Errorf("the other room has %q", r.postsIn(general))
				}
				r.pass(time.Second)
				r.posted(launch, "ok")
				r.posted(general, "ok")
			})
		})
	}
}

func TestF15WaitingUsesUpNoRetries(t *testing.T) {
	simulate(t, func(r *rig) {
		until := time.Now().Add(1500 * time.Second)
		r.refuse = func(channels.Post) error {
			if time.Now().Before(until) {
				return &channels.RateLimit{Wait: time.Second}
			}
			return nil
		}
		r.say(launch, maya, "@bot hello")
		r.pass(time.Until(until))
		r.posted(launch, "ok")
	})
}

func TestF15RefusedReplyIsListedAndHoldsUpNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script, r.refuse = lastWord, once(channels.ErrRefused)
		r.say(launch, maya, "@bot one")
		r.say(launch, maya, "@bot two")
		r.posted(launch, "two")
		if failed, err := r.journal.Failures(9); len(failed) != 1 || failed[0].State != journal.Undeliverable || failed[0].Reply.Text != "one" {
			r.Errorf("failures: %+v, %v", failed, err)
		}
	})
}

func TestFailedSendIsTriedAgain(t *testing.T) {
	simulate(t, func(r *rig) {
		var tried []channels.Post
		failures := []error{channels.ErrBadMarkup, channels.Problem{State: channels.MissingPermission}, errors.New("timeout"), nil}
		r.refuse = func(p channels.Post) error { tried = append(tried, p); return failures[len(tried)-1] }
		r.say(launch, maya, "@bot hello")
		if state := r.gateway.Channels()[0].State; state != channels.MissingPermission {
			r.Errorf("the channel is %s", state)
		}
		r.pass(time.Minute)
		r.posted(launch, "ok")
		if first, last := tried[0], tried[3]; first.Plain || !first.MaybeSent.IsZero() || !last.Plain || last.MaybeSent.IsZero() || last.Nonce != first.Nonce {
			r.Errorf("tried %+v", tried)
		}
		if !gateway.Healthy(r.gateway.Channels()) {
			r.Error("the channel has not recovered")
		}
	})
}

func TestF14SplitReplyGoesOnAfterARestart(t *testing.T) {
	simulate(t, func(r *rig) {
		var refused channels.Post
		r.splitAt(20)
		r.script = says("the first part\n\nthe second part\n\nthe third part")
		r.refuse = func(p channels.Post) error {
			if refused = p; p.Index == 1 {
				return errors.New("timeout")
			}
			return nil
		}
		r.say(launch, maya, "@bot hello")
		r.shutDown()
		r.refuse = nil
		r.restart()
		r.posted(launch, "first", "second", "third")
		if again := r.posts[1]; len(r.requests) != 1 || again.Nonce != refused.Nonce || again.MaybeSent.IsZero() {
			r.Errorf("after %d model calls, sent %+v again as %+v", len(r.requests), refused, again)
		}

		reply := r.message(launch, chris, "why?")
		reply.ReplyTo = "p3"
		r.store(reply)
		standin.Holds(r, r.prompt(), "# The message that it replies to", "from Chris", "\n  why?")
	})
}

func TestVeryLongReplyIsAFile(t *testing.T) {
	simulate(t, func(r *rig) {
		long := strings.Repeat("a paragraph\n\n", 50) + "the end"
		r.splitAt(20)
		r.script = says(long)
		r.say(launch, maya, "@bot hello")
		if r.posted(launch, "a paragraph"); len(r.uploads) != 1 || string(r.uploads[0].Data) != long {
			r.Errorf("uploaded %+v", r.uploads)
		}

		r.refuse = func(p channels.Post) error {
			if p.Part.Text == "" {
				return channels.ErrRefused
			}
			return nil
		}
		r.say(general, maya, "@bot hello")
		if got := strings.Join(r.postsIn(general), "\n\n"); got != long {
			r.Errorf("where files are refused, posted %q", got)
		}
	})
}

func TestSendsArePaced(t *testing.T) {
	simulate(t, func(r *rig) {
		r.settings.Pacing, r.traits.PerGroup = true, channels.Pace{Every: time.Minute, Burst: 2}
		r.store(r.message(launch, maya, "@bot a"), r.message(launch, maya, "@bot b"), r.message(launch, maya, "@bot c"))
		r.pass(59 * time.Second)
		r.posted(launch, "ok", "ok")
		r.pass(time.Second)
		r.posted(launch, "ok", "ok", "ok")
	})
}

func TestNoDraftOrTypingIsLeftBehind(t *testing.T) {
	for name, c := range map[string]struct {
		then    script
		between func(*rig)
		want    []string
	}{
		"answered":  {says("Well, yes."), func(*rig) {}, []string{"Well, yes."}},
		"restarted": {says("Well, yes."), (*rig).restart, []string{"Well, yes."}},
		"silent":    {says("Well\nNO_REPLY"), func(*rig) {}, nil},
		"failed":    {says(""), func(*rig) {}, []string{"Sorry"}},
		"stopped":   {says("Well, yes."), func(r *rig) { r.say(launch, chris, "/stop") }, []string{"Stopped."}},
		"deleted":   {says("Well, yes."), func(r *rig) { r.store(channels.Deletion{Room: launch.Alias, Key: "m1"}) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.script = slowly("Well", c.then)
				r.say(launch, maya, "@bot hello")
				if r.pass(time.Second); len(r.drafts) != 1 || !r.typing {
					r.Fatalf("drafts: %v, typing: %v", r.drafts, r.typing)
				}
				c.between(r)
				r.pass(2 * time.Minute)
				if r.posted(launch, c.want...); len(r.drafts) != 0 || r.typing {
					r.Errorf("drafts: %v, typing: %v", r.drafts, r.typing)
				}
			})
		})
	}
}

func TestF17SilenceShowsNothing(t *testing.T) {
	for _, marker := range []string{"NO_REPLY", "**no_reply**.", "NO_REPLY\nIt was not for me."} {
		simulate(t, func(r *rig) {
			r.script = slowly(marker[:5], says(marker))
			m := r.say(launch, maya, "@bot thanks")
			if r.pass(time.Second); len(r.drafts) > 0 {
				r.Errorf("streamed %v", r.drafts)
			}
			r.pass(time.Hour / 6)
			if r.posted(launch); r.turn(m).State != journal.Silent || len(r.requests) != 1 {
				r.Errorf("%q: %+v after %d calls", marker, r.turn(m), len(r.requests))
			}
		})
	}
}

func TestAbsentChannelHoldsUpNoOther(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script = slowly("", lastWord)
		r.say(launch, maya, "@bot one")
		r.shutDown()
		r.script, r.settings.ID = lastWord, "another"
		r.say(launch, maya, "@bot two")
		r.posted(launch, "two")
		r.settings.ID = "chat"
		r.restart()
		if got := r.postsIn(launch); !slices.Equal(got, []string{"two", "one"}) {
			r.Errorf("posted %q", got)
		}
	})
}

func TestStopDropsWhatIsLeftOfAReply(t *testing.T) {
	simulate(t, func(r *rig) {
		r.splitAt(20)
		r.script, r.traits.PerGroup, r.settings.Pacing = says("the first part\n\nthe second part"), channels.Pace{Every: time.Minute}, true
		r.say(launch, maya, "@bot hello")
		r.say(launch, maya, "/stop")
		r.pass(time.Hour)
		r.posted(launch, "first", "Stopped")
	})
}

func TestOnlyCrashesDuringASendCountAgainstAReply(t *testing.T) {
	for crashes, want := range map[int]journal.State{2: journal.Delivered, 3: journal.Undeliverable} {
		simulate(t, func(r *rig) {
			var inFlight journal.Turn
			r.refuse = func(channels.Post) error {
				inFlight, _ = r.journal.Turn(1)
				return errors.New("timeout")
			}
			m := r.say(launch, maya, "@bot hello")
			for range 5 {
				r.restart()
			}
			if waiting := r.turn(m); inFlight.Attempts != 2 || waiting.Attempts != 1 {
				r.Errorf("%d attempts during a send, and %d between sends", inFlight.Attempts, waiting.Attempts)
			}
			r.must(r.journal.Write(r.Context(), func(tx *journal.Tx) error { _, err := tx.SetAttempts(1, 1+crashes); return err }))
			r.shutDown()
			r.refuse = nil
			if r.restart(); r.turn(m).State != want {
				r.Errorf("after %d crashes: %+v", crashes, r.turn(m))
			}
		})
	}
}

func TestStepThatAlwaysFailsIsGivenUp(t *testing.T) {
	for name, fault := range map[string]string{
		"a write is refused": "ALTER TABLE messages ADD COLUMN fault INTEGER CHECK (text <> 'one')",
		"a read fails":       "ALTER TABLE memories RENAME COLUMN abstract TO fault",
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.script = slowly("", lastWord)
				r.say(general, maya, "hello")
				r.must(r.journal.Write(r.Context(), func(tx *journal.Tx) error {
					_, err := tx.Remember(identity.Memory{Agent: identity.DefaultAgent, Room: 1, Type: identity.Decision, Name: "one", Abstract: "one"})
					return err
				}))
				m := r.say(launch, maya, "@bot one")
				db := databasetest.OpenIn(r, r.dir)
				r.must(errors.Join(db.Write(r.Context(), func(tx database.Tx) error { _, err := tx.Exec(fault); return err }), db.Close()))
				r.pass(10 * time.Minute)
				r.say(launch, maya, "/stop")
				if turn := r.turn(m); turn.State != journal.Undeliverable || turn.Failure == "" {
					r.Errorf("it is %+v", turn)
				}
				standin.Holds(r, strings.Join(r.postsIn(launch), "\n"), "Nothing to stop")
			})
		})
	}
}

func TestReplyThatIsEndedInFlightIsNotKept(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script, r.refuse = says("zebra"), func(channels.Post) error {
			return r.journal.Write(r.Context(), func(tx *journal.Tx) error { return tx.End(journal.Turn{ID: 1, State: journal.Stopped}) })
		}
		m := r.say(launch, maya, "@bot hello")
		r.posted(launch, "zebra")
		if standin.Holds(r, r.storedIn(launch), "!zebra"); r.turn(m).State != journal.Stopped {
			r.Errorf("it is %+v", r.turn(m))
		}
	})
}
