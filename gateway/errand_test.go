package gateway_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/memoryclient/local"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/tools"
)

// Member says that nobody is one any longer.
func (r *rig) Member(context.Context, identity.Alias) (bool, error) { return false, nil }

func (r *rig) eraseIn(room channels.Room, p channels.Person) {
	r.pass(time.Second)
	r.say(room, p, "/erase")
	r.say(room, p, "/erase confirm")
	r.pass(5 * time.Minute)
}

func (r *rig) share(text string, sharing identity.Sharing) {
	_, err := local.NewLibrary(r.journal, nil).Share(r.Context(), "document", text, sharing)
	r.must(err)
}

func TestAFormerMembersErrandDoesNotRun(t *testing.T) {
	simulate(t, func(r *rig) {
		r.settings.AllowFrom, r.traits.AdmitsMembers = nil, true
		member := chris
		member.Member = true
		r.say(dm(member), member, "hi")
		room, err := r.journal.Room(dm(member).Alias)
		r.must(err)
		e := journal.Errand{Room: room.ID, Channel: "chat", Owner: room.With, Asker: member.Alias, Member: true, Task: "report"}
		r.must(r.journal.Write(r.Context(), func(tx *journal.Tx) (err error) {
			_, err = r.gateway.Dispatch(tx, e)
			return err
		}))
		r.gateway.Wake(e)
		r.pass(time.Minute)
		r.posted(dm(member), "ok")
	})
}

func TestAWorkspaceRoomThatCouldNotBeLookedUpGetsNoDocuments(t *testing.T) {
	simulate(t, func(r *rig) {
		r.traits.AdmitsMembers = true
		r.restart()
		r.share("the salary bands are secret", identity.Sharing{})
		standin.Holds(r, r.ask(launch, alex, "salary bands?"), "are secret")
		standin.Holds(r, r.ask(group("shared", false, identity.UnknownMakeup), alex, "salary bands?"), "!are secret")
	})
}

func TestADMIsAnsweredFromItsTeamsDocument(t *testing.T) {
	simulate(t, func(r *rig) {
		r.config.Teams = map[string][]string{"ops": {launch.Alias.String()}}
		r.readable = func(_, _ identity.Alias) (bool, bool) { return true, true }
		r.say(launch, maya, "hello")
		r.share("the pager rota is weekly", identity.Sharing{Team: "ops"})
		standin.Holds(r, r.ask(dm(maya), maya, "pager rota?"), "is weekly")
		r.posted(dm(maya), "ok")
	})
}

func TestErasingReachesASpawnedTasksReport(t *testing.T) {
	simulate(t, func(r *rig) {
		r.tools = []tools.Tool{tools.Spawn()}
		r.script = func(ctx context.Context, req llm.Request, stream func(string)) (llm.Message, error) {
			if strings.Contains(text(req), "put into German") {
				return llm.Message{Text: "Ich bin krank"}, nil
			}
			return calling("spawn", `{"task":"put into German: I am ill"}`, says("started"))(ctx, req, stream)
		}
		r.say(launch, maya, "I am ill")
		r.say(launch, chris, "@bot translate that")
		r.pass(time.Minute)
		standin.Holds(r, strings.Join(r.postsIn(launch), "\n"), "krank")
		r.eraseIn(dm(maya), maya)
		r.script = says("ok")
		standin.Holds(r, r.ask(launch, alex, "who is krank?"), "!Ich bin")
	})
}

func TestABystanderIsToldWhenAnErasureEndsTheirRequest(t *testing.T) {
	simulate(t, func(r *rig) {
		r.config.Policy.Approval, r.config.Policy.ApprovalLasts = []string{"deploy"}, time.Hour
		r.tools, r.script = []tools.Tool{counted("deploy", tools.Acts, new(atomic.Int32))}, calling("deploy", "{}", says("done"))
		r.say(launch, maya, "hello all")
		r.say(launch, chris, "@bot deploy")
		r.eraseIn(dm(maya), maya)
		r.posted(launch, "approval", "ask again")
	})
}
