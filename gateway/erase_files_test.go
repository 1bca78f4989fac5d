package gateway_test

import (
	"testing"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
)

func TestErasingRemovesTheFilesOfTurnsThatDrewOnThePerson(t *testing.T) {
	w := openWorkshop(t, nil)
	w.Run()
	w.obey(standin.Speech{}, `write_file {"path":"plan.md","content":"keptplan"}`)
	chris := w.telegram.Person("Chris")
	w.say(standin.Speech{From: chris, Text: "my salary is zqsalary"})
	w.obey(standin.Speech{}, `write_file {"path":"notes.md","content":"zqsalary in a note"}`, `exec {"command":"mkdir zqfolder; cat notes.md notes.md | tee $TMPDIR/a >zqfolder/b"}`)
	onDisk(t, w.Config.DataDir, "zqsalary in a note")

	peer, err := w.Journal.Peer(chris)
	if err != nil || w.Gateway.Erase(t.Context(), journal.Person{Peers: []identity.PeerID{peer.ID}}) != nil {
		t.Fatal("the erasure was not stored:", err)
	}
	standin.Await(t, "the erasure", func() bool {
		waiting, err := w.Journal.Petitions()
		return err == nil && len(waiting) == 0
	})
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
