package channels

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Errors of Send that the gateway acts on, besides RateLimit and Problem. After
// any other error it assumes that the post may have arrived, and tries again.
var (
	// ErrBadMarkup means that the platform refused the formatting.
	ErrBadMarkup = errors.New("formatting refused")
	// ErrRefused means that the platform will never take this post.
	ErrRefused = errors.New("refused by the platform")
)

// A RateLimit is a platform's request to wait.
type RateLimit struct {
	Wait time.Duration
	// Global is set when the limit covers the whole login and not one room.
	Global bool
}

func (e *RateLimit) Error() string { return fmt.Sprintf("rate limited for %s", e.Wait) }

// Patiently repeats a call for as long as it gives a RateLimit whose wait ends
// before ctx's deadline.
func Patiently(ctx context.Context, call func() error) error {
	const leastWait = 100 * time.Millisecond
	for {
		err := call()
		limit, limited := errors.AsType[*RateLimit](err)
		if deadline, ok := ctx.Deadline(); !limited || ok && time.Until(deadline) < limit.Wait {
			return err
		}
		select {
		case <-time.After(max(limit.Wait, leastWait)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Lasting reports whether err would come again if the call were repeated.
func Lasting(err error) bool {
	_, problem := errors.AsType[Problem](err)
	return problem || errors.Is(err, ErrRefused)
}

// A State is how a channel is doing.
type State string

// The states of a channel.
const (
	Connecting        State = "connecting"
	Connected         State = "connected"
	BadCredentials    State = "bad credentials"
	MissingPermission State = "missing permission"
	Misconfigured     State = "misconfigured"
)

// A Problem is a fault that only the operator can mend. Returned from any of
// a channel's methods, it shows in the channel's status.
type Problem struct {
	State State `json:"state"`
	// What names the fault and what it breaks.
	What string `json:"what"`
	// Fix says what to change, and where.
	Fix string `json:"fix,omitempty"`
}

func (p Problem) Error() string {
	if p.Fix == "" {
		return p.What
	}
	return p.What + ": " + p.Fix
}

// AsProblem is the Problem in a failed check's error. Any other error is taken
// for a failure to reach the platform.
func AsProblem(err error) Problem {
	if problem, ok := errors.AsType[Problem](err); ok {
		return problem
	}
	return Problem{State: Connecting, What: err.Error(), Fix: "check the network, any proxy, and the channel's api_base if it is set"}
}
