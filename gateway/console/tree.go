package console

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

// A branch is a folder of the viking:// tree.
type branch struct {
	Name, URI, Link string
	// Memories is how many it holds, where that is counted.
	Memories int
	Open     bool
	Branches []branch
}

type treePage struct {
	Branches []branch
	// URI is the open folder's.
	URI   string
	Layer memoryclient.Layer
	Cards []card
	Pager pager
}

// tree lists the latest memories under a folder. It reads them a page at a time
// from the journal, where Library.Tree would load and index every room's.
func tree(v *visit) (string, any) {
	v.Section, v.Title = "Memory", "Memory"
	in := v.Field("in")
	folder := journal.Folder{Common: in == "memories", Personal: in == "peers", Peer: v.number[identity.PeerID]("peer"), Type: identity.MemoryType(v.Field("type"))}
	list := func(page journal.Page) ([]identity.Memory, error) { return v.Journal.Excerpts(folder, page) }
	if in == "resources" {
		list = v.Journal.Documents
	}
	memories, pager := v.paged(list)
	p := treePage{Layer: v.layer(memoryclient.Abstract), Pager: pager, URI: memoryclient.Root}
	p.Cards = v.cards(memories, p.Layer)

	// grow makes the branch that a query opens.
	grow := func(uri, query string, branches ...branch) branch {
		b := branch{Name: path.Base(uri) + "/", URI: uri + "/", Link: fmt.Sprintf("?%slayer=L%d", query, p.Layer), Branches: branches}
		opens, _ := url.ParseQuery(query)
		if b.Open = opens.Get("in") == in && opens.Get("peer") == v.Field("peer") && opens.Get("type") == v.Field("type"); b.Open {
			p.URI = b.URI
		}
		return b
	}
	types := func(owner identity.Peer, query string) (branches []branch) {
		for _, t := range v.got(v.Journal.Tallies(owner.ID)) {
			uri := memoryclient.Shelf(identity.Memory{Agent: v.Agent.ID, Peer: owner, Type: t.Type})
			b := grow(uri, query+"type="+string(t.Type)+"&")
			if b.Memories = t.Memories; t.Type == identity.Profile {
				b.Name = path.Base(uri)
			}
			branches = append(branches, b)
		}
		return branches
	}

	home := memoryclient.Home(v.Agent.ID, identity.Peer{})
	var owners []branch
	for _, owner := range v.owners(folder) {
		query := fmt.Sprintf("in=peers&peer=%d&", owner.ID)
		b := grow(memoryclient.Home(v.Agent.ID, owner), query)
		if owner.ID == folder.Peer {
			b.Branches = types(owner, query)
		}
		owners = append(owners, b)
	}
	agent := grow(home, "", grow(home+"/memories", "in=memories&", types(identity.Peer{}, "in=memories&")...), grow(home+"/peers", "in=peers&", owners...))
	agent.Name = strings.TrimPrefix(agent.URI, memoryclient.Root)
	p.Branches = []branch{grow(memoryclient.Resources, "in=resources&"), agent}
	for i, c := range p.Cards {
		p.Cards[i].Path = strings.TrimPrefix(c.URI, p.URI)
	}
	return "memory", p
}

// owners are the people whose folders are listed: the open one's owner, or in
// peers/ a page of them. Anyone's own page leads to theirs.
func (v *visit) owners(open journal.Folder) []identity.Peer {
	if open.Peer != 0 {
		return []identity.Peer{v.got(v.Journal.PeerByID(open.Peer))}
	} else if !open.Personal {
		return nil
	}
	owners := v.got(v.Journal.Owners(pageLength))
	slices.SortFunc(owners, func(a, b identity.Peer) int {
		return strings.Compare(identity.FoldName(a.Name), identity.FoldName(b.Name))
	})
	return owners
}
