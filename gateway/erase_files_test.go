package gateway_test

import (
	"testing"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
)

func (w *workshop) erase(t *testing.T, who identity.Alias) {
	peer, err := w.Journal.Peer(who)
	if err != nil || w.Gateway.Erase(t.Context(), journal.Person{Peers: []identity.PeerID{peer.ID}}) != nil {
		t.Fatal("the erasure was not stored:", err)
	}
	standin.Await(t, "the erasure", func() bool {
		waiting, err := w.Journal.Petitions()
		return err == nil && len(waiting) == 0
	})
}

func TestErasingRemovesTheFilesOfTurnsThatDrewOnThePerson(t *testing.T) {
	w := openWorkshop(t, nil)
	w.Run()
	w.obey(standin.Speech{}, `write_file {"path":"plan.md","content":"keptplan"}`)
	chris := w.telegram.Person("Chris")
	w.say(standin.Speech{From: chris, Text: "my salary is zqsalary"})
	w.obey(standin.Speech{}, `write_file {"path":"notes.md","content":"zqsalary in a note"}`, `exec {"command":"mkdir zqfolder; cat notes.md notes.md | tee $TMPDIR/a >zqfolder/b"}`)
	onDisk(t, w.Config.DataDir, "zqsalary in a note")

	w.erase(t, chris)
	onDisk(t, w.Config.DataDir, "!zqsalary", "!zqfolder")
	if plan, _ := w.written("plan.md"); plan != "keptplan" {
		t.Errorf("the earlier file holds %q", plan)
	}

	room, err := w.Journal.Room(w.room)
	if err != nil || w.Gateway.DeleteRoom(t.Context(), room.ID) != nil {
		t.Fatal("the room was not deleted:", err)
	} else if _, path := w.written("plan.md"); path != "" {
		t.Error("a file has outlasted its room")
	}
}

func TestErasingReachesATurnThatWasStoppedInAnotherRoom(t *testing.T) {
	w := openWorkshop(t, nil)
	w.Run()
	chris, dm := w.telegram.Person("Chris"), w.telegram.DM(w.maya)
	w.say(standin.Speech{From: w.maya, Text: "hello all"})
	w.say(standin.Speech{From: chris, Text: "my salary is zqsalary"})
	w.begin(standin.Speech{Room: dm, Text: "what is the salary"}, `exec {"command":"printf 'zq%s in a note' salary >notes.md"}`, `exec {"command":"echo x >started; sleep 40"}`)
	w.awaitWritten("started")
	w.telegram.Say(standin.Speech{Room: dm, From: w.maya, Text: "/stop"})
	standin.Await(t, "the stop", func() bool { turn, _ := w.Journal.Turn(1); return turn.State == journal.Stopped })
	w.AwaitIdle()
	onDisk(t, w.Config.DataDir, "zqsalary in a note")
	w.erase(t, chris)
	onDisk(t, w.Config.DataDir, "!zqsalary")
}
