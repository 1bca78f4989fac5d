package memoryclient_test

import (
	"strings"
	"testing"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

// FuzzURI checks that a memory of any name is found at its address and in one
// place only, and that any URI lists only what lies under it.
func FuzzURI(f *testing.F) {
	f.Add("Demo day", "Maya K.", "~/memories/")
	f.Add("会议 #2/../x", "", " viking://user//")
	f.Fuzz(func(t *testing.T, name, peer, typed string) {
		var memories []identity.Memory
		for _, kind := range []identity.MemoryType{identity.Profile, identity.Event, identity.Entity} {
			m := identity.Memory{Agent: "default", Type: kind, Name: memoryclient.Slug(name)}
			memories = append(memories, m)
			m.Peer.ID, m.Peer.Name = 7, peer
			memories = append(memories, m)
		}
		tree := memoryclient.NewTree("default", memories)
		for _, m := range memories {
			if file, ok := tree.File(memoryclient.Address(m)); !ok || len(file.Memories) != 1 || strings.Contains(file.URI, "..") {
				t.Errorf("%s holds %+v", memoryclient.Address(m), file)
			}
		}
		listed := 0
		for _, entry := range tree.List(typed, false) {
			listed += len(entry.Files)
		}
		under := tree.Under(typed)
		if listed != len(under) || len(tree.List(typed, true)) != len(under) {
			t.Errorf("%q lists %d of %d files", typed, listed, len(under))
		}
		for _, file := range under {
			if asked, _, _ := strings.Cut(tree.Resolve(typed), "#"); file.URI != asked && !strings.HasPrefix(file.URI, tree.Folder(typed)) {
				t.Errorf("%s is not under %q", file.URI, typed)
			}
		}
	})
}
