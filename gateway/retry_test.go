package gateway_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/runtime"
	"vikingbot/runtime/llm"
)

// failedSend is the only one.
func (r *rig) failedSend() gateway.FailedSend {
	r.Helper()
	failed, err := r.gateway.FailedSends(9)
	if len(failed) != 1 {
		r.Fatalf("failed sends: %+v, %v", failed, err)
	}
	return failed[0]
}

func TestF15RetryFromAnotherProcessSendsWhatIsLeft(t *testing.T) {
	simulate(t, func(r *rig) {
		r.splitAt(20)
		r.script = says("the first part\n\nthe second part")
		r.refuse = func(p channels.Post) error { return []error{nil, channels.ErrRefused}[p.Index] }
		question := r.say(launch, maya, "@bot hello")
		failed := r.failedSend()
		if failed.Sent != 1 || failed.Room.Alias != launch.Alias || failed.Obstacle != "" {
			r.Errorf("listed %+v", failed)
		}

		r.refuse = nil
		other := gateway.New(gateway.Options{
			Config: &r.config, Agent: &runtime.Agent{ID: identity.DefaultAgent, Journal: r.journal},
			Logins: []gateway.Login{{Settings: r.settings, Channel: r}}, Log: slog.New(slog.DiscardHandler),
		})
		r.must(other.Retry(r.Context(), failed.Turn))
		if err := other.Retry(r.Context(), failed.Turn); !errors.Is(err, gateway.ErrNoSuchSend) {
			r.Errorf("a second retry: %v", err)
		}
		r.pass(3 * time.Second)
		r.posted(launch, "first", "second")
		if turn, to := r.turn(question), r.posts[1].To; turn.State != journal.Delivered || turn.Failure != "" || len(r.requests) != 1 || to != r.posts[0].To {
			r.Errorf("after %d model calls, the turn is %+v, sent to %+v", len(r.requests), turn, to)
		}
	})
}

func TestRetryIsCheckedAgainstTheAudience(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script = func(_ context.Context, req llm.Request, _ func(string)) (llm.Message, error) {
			return llm.Message{Text: text(req)}, nil
		}
		r.say(general, chris, "the merger closes on Friday")
		r.refuse = once(channels.ErrRefused)
		standin.Holds(r, r.ask(launch, maya, "when does the merger close?"), "Friday")
		r.say(group("launch", false, identity.WithOutsiders), alex, "hello from outside")
		r.must(r.gateway.Retry(r.Context(), r.failedSend().Turn))
		r.pass(time.Second)
		r.posted(launch, "merger")
		standin.Holds(r, r.postsIn(launch)[0], "!Friday")
	})
}

func TestRetryOfQuotationsQuotesAfresh(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script, r.refuse = nil, once(channels.ErrRefused)
		r.say(launch, chris, "the merger closes on Friday")
		r.say(launch, maya, "@bot when does the merger close?")
		r.must(r.gateway.Retry(r.Context(), r.failedSend().Turn))
		r.pass(time.Second)
		r.posted(launch, "Friday")
	})
}

func TestReplyThatRestsOnADeletedMessageIsNotRetried(t *testing.T) {
	for gone := range 2 {
		simulate(t, func(r *rig) {
			r.refuse = once(channels.ErrRefused)
			said := []identity.MessageKey{r.say(launch, chris, "the merger closes on Friday").Key, r.say(launch, maya, "@bot when does it close?").Key}
			r.store(channels.Deletion{Room: launch.Alias, Key: said[gone]})
			if failed := r.failedSend(); failed.Obstacle == "" || !errors.Is(r.gateway.Retry(r.Context(), failed.Turn), gateway.ErrCannotRetry) {
				r.Errorf("listed %+v", failed)
			}
			r.pass(time.Minute)
			r.posted(launch)
		})
	}
}

func TestExpiryLeavesNothingOfAFailedSend(t *testing.T) {
	simulate(t, func(r *rig) {
		r.refuse = once(channels.ErrRefused)
		question := r.say(launch, maya, "@bot hello")
		r.must(r.journal.ExpireTurns(r.Context(), time.Now().Add(time.Second)))
		turn := r.turn(question)
		if err := r.gateway.Retry(r.Context(), turn.ID); !errors.Is(err, gateway.ErrNoSuchSend) || !turn.Reply.Empty() || turn.Request.Asker == maya.Alias {
			r.Errorf("kept %+v, and a retry gave %v", turn, err)
		}
	})
}
