package conformance_test

import (
	"fmt"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
)

const secret = "The zebra launch is in Oslo"

// wantSecret asks about the secret, and checks whether the model is shown it.
func (r *rig) wantSecret(s standin.Speech, want bool) {
	r.Helper()
	r.wantShown(r.prompt(r.aboutSecret(s)), secret, want)
}

func (r *rig) aboutSecret(s standin.Speech) standin.Speech {
	s.Text = fmt.Sprint("Where is the zebra launch? Q", len(r.model.Requests()))
	return s
}

// wantSecretLost asks about the secret just after a change that must hide it:
// with the bot running, and with it down until after the question.
func wantSecretLost(t *testing.T, prepare func(*rig) (question standin.Speech, change func())) {
	t.Parallel()
	for name, down := range map[string]bool{"running": false, "down": true} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(r *rig) {
				question, change := prepare(r)
				r.wantSecret(question, true)
				if down {
					r.bot.Stop()
				}
				change()
				question = r.aboutSecret(question)
				if r.Say(question); down {
					r.bot.Restart()
				}
				tag := tags.FindString(question.Text)
				r.awaitPost(question.Room, tag)
				for _, request := range r.requests(tag) {
					r.wantShown(request.Prompt(), secret, false)
				}
			})
		})
	}
}

func TestF19F20PrivateRoomsStayPrivate(t *testing.T) {
	everywhere(t, func(r *rig) {
		board, town := r.Group("board", true, r.maya, r.alex), r.Group("town", false, r.maya, r.chris)
		r.start()
		r.hear(chatter(board, r.alex, "Good morning"))
		r.hear(chatter(board, r.maya, secret))
		r.wantSecret(mention(board, r.alex, ""), true)
		r.wantSecret(r.whisper(r.alex, ""), true)
		r.wantSecret(r.whisper(r.chris, ""), false)

		r.hear(r.whisper(r.maya, secret))
		r.bot.AwaitIdle()
		r.wantSecret(mention(town, r.maya, ""), false)
		r.wantSecret(mention(r.team, r.maya, ""), false)
		r.wantSecret(r.whisper(r.chris, ""), false)
	})
}

func TestADMStopsReadingARoomThatItsPersonLeft(t *testing.T) {
	wantSecretLost(t, func(r *rig) (standin.Speech, func()) {
		door := can[standin.Doorkeeper](r, r.Platform, "leaving")
		r.start()
		r.settle()
		r.hear(chatter(r.team, r.maya, secret))
		return r.whisper(r.alex, ""), func() { door.Leave(r.team, r.alex) }
	})
}

// publicRooms starts the bot in two public groups, and tells the secret in one.
func (r *rig) publicRooms() (w standin.Workspace, source, other identity.Alias) {
	w = can[standin.Workspace](r, r.Platform, "workspace")
	source, other = r.Group("launch", false, r.maya), r.Group("town", false, r.chris)
	r.start()
	r.hear(chatter(source, r.maya, secret))
	return w, source, other
}

func TestReadingWideStopsWhenAGuestJoins(t *testing.T) {
	wantSecretLost(t, func(r *rig) (standin.Speech, func()) {
		w, _, other := r.publicRooms()
		return mention(other, r.chris, ""), func() { r.Platform.(standin.Doorkeeper).Join(other, w.Guest("Gil")) }
	})
}

func TestReadingWideStopsWhenARoomTurnsPrivate(t *testing.T) {
	wantSecretLost(t, func(r *rig) (standin.Speech, func()) {
		w, source, other := r.publicRooms()
		return mention(other, r.chris, ""), func() { w.SetPrivate(source, true) }
	})
}

func TestAnAnswerInProgressIsWithheldWhenAGuestJoins(t *testing.T) {
	t.Parallel()
	for name, down := range map[string]bool{"running": false, "down": true} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(r *rig) {
				w, _, other := r.publicRooms()
				release := r.stallBetween("Q0", "Answer", " in Oslo")
				question := r.hear(r.aboutSecret(mention(other, r.chris, "")))
				r.awaitWork(other, question, "Q0")
				r.wantShown(r.requests("Q0")[0].Prompt(), secret, true)
				r.on("Q0", modeltest.Says("I do not know"))
				guest := w.Guest("Gil")
				if down {
					r.Throttle(time.Hour)
					release()
					r.await("the answer to be stored", func() bool { return r.turn(other, question).State == journal.InOutbox })
					r.bot.Stop()
					r.Throttle(0)
					r.Platform.(standin.Doorkeeper).Join(other, guest)
					r.bot.Restart()
				} else {
					r.Platform.(standin.Doorkeeper).Join(other, guest)
					r.hear(chatter(other, guest, "Hello"))
					release()
				}
				r.bot.AwaitIdle()
				r.wantPosts(other, "I do not know")
				r.wantShown(r.requests("Q0")[1].Prompt(), secret, false)
			})
		})
	}
}

func TestATeamSharesItsRooms(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.needsChat()
		other := r.Group("other", true, r.chris)
		r.startWith(nil, object{"teams": object{"launch": []string{r.team.String(), other.String()}}})
		r.hear(chatter(r.team, r.maya, secret))
		r.wantSecret(mention(other, r.chris, ""), true)
	})
}
