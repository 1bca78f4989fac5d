package memoryclient

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode"

	"vikingbot/identity"
)

// Root is the URI of the whole tree, and Resources that of the documents.
const (
	Root      = "viking://"
	Resources = Root + "resources"
)

// Slug is text as one part of a file's name.
func Slug(text string) string {
	const longest = 60
	slug := []rune(strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && r != '_'
	}), "-"))
	return cmp.Or(strings.TrimRight(string(slug[:min(len(slug), longest)]), "-"), "untitled")
}

var folders = map[identity.MemoryType]string{identity.Entity: "entities", identity.Trajectory: "trajectories"}

// Home is an agent's folder or, in that, a peer's.
func Home(agent identity.AgentID, peer identity.Peer) string {
	if peer.ID != 0 {
		return fmt.Sprintf("%suser/%s/peers/%s-%d", Root, agent, Slug(peer.Name), peer.ID)
	}
	return Root + "user/" + string(agent)
}

// Shelf is the folder of all memories of m's owner and type, or for a profile the file.
func Shelf(m identity.Memory) string {
	switch m.Type {
	case identity.Resource:
		return Resources
	case identity.Profile:
		return Home(m.Agent, m.Peer) + "/memories/profile.md"
	case "":
		return Home(m.Agent, m.Peer) + "/memories"
	}
	return Home(m.Agent, m.Peer) + "/memories/" + cmp.Or(folders[m.Type], string(m.Type)+"s")
}

// URI is the file that holds a memory. Memories of one name and owner from
// several rooms share a file, as do all of a person's profile.
func URI(m identity.Memory) string {
	switch m.Type {
	case identity.Resource:
		return Shelf(m) + "/" + m.Name
	case identity.Profile:
		return Shelf(m)
	case identity.Event:
		return Shelf(m) + m.Time.UTC().Format("/2006/01/02/") + m.Name + ".md"
	}
	return Shelf(m) + "/" + m.Name + ".md"
}

// Address is URI, down to one line of a profile.
func Address(m identity.Memory) string {
	if m.Type == identity.Profile {
		return URI(m) + "#" + m.Name
	}
	return URI(m)
}

// A File is the memories at one URI, composed for one turn.
type File struct {
	URI      string
	Memories []identity.Memory
}

// Abstract is the file in one line.
func (f File) Abstract() string {
	lines := make([]string, len(f.Memories))
	for i, m := range f.Memories {
		lines[i] = m.Abstract
	}
	return Clip(strings.Join(lines, " "), 300)
}

// A Tree is what one turn may read, as files.
type Tree struct {
	// Files are sorted by URI.
	Files []File
	home  string
}

// NewTree arranges an agent's memories as files.
func NewTree(agent identity.AgentID, memories []identity.Memory) Tree {
	byURI := map[string][]identity.Memory{}
	for _, m := range memories {
		uri := URI(m)
		byURI[uri] = append(byURI[uri], m)
	}
	tree := Tree{home: Root + "user/" + string(agent)}
	for uri, held := range byURI {
		tree.Files = append(tree.Files, File{uri, held})
	}
	slices.SortFunc(tree.Files, func(a, b File) int { return cmp.Compare(a.URI, b.URI) })
	return tree
}

// Join is the tree with the files of others too. It changes none of them, and
// takes far less time than arranging their memories again.
func (t Tree) Join(others ...Tree) Tree {
	if len(others) == 0 {
		return t
	}
	half := len(others) / 2
	a, b := t.Join(others[:half]...).Files, others[half].Join(others[half+1:]...).Files
	t.Files = make([]File, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if a[0].URI > b[0].URI {
			a, b = b, a
		}
		// Files of one folder tend to come from one tree, so they are taken in runs.
		if run, _ := (Tree{Files: a}).place(b[0].URI); run > 0 {
			t.Files, a = append(t.Files, a[:run]...), a[run:]
			continue
		}
		both := slices.Concat(a[0].Memories, b[0].Memories)
		slices.SortStableFunc(both, func(x, y identity.Memory) int { return cmp.Compare(x.ID, y.ID) })
		t.Files, a, b = append(t.Files, File{a[0].URI, both}), a[1:], b[1:]
	}
	t.Files = append(append(t.Files, a...), b...)
	return t
}

// Resolve spells out a URI as people type it: with "~", a final slash or no scheme.
func (t Tree) Resolve(uri string) string {
	path := strings.Trim(strings.TrimPrefix(strings.TrimSpace(uri), Root), "/")
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		return t.home + rest
	}
	return Root + path
}

// Folder is what the URIs in a folder start with.
func (t Tree) Folder(uri string) string {
	if uri = t.Resolve(uri); uri == Root {
		return Root
	}
	return uri + "/"
}

// place is where in Files a URI is, or would be.
func (t Tree) place(uri string) (int, bool) {
	return slices.BinarySearchFunc(t.Files, uri, func(f File, uri string) int { return strings.Compare(f.URI, uri) })
}

// Under lists the file at a URI, or all the files in that folder. The caller
// must not change them.
func (t Tree) Under(uri string) []File {
	folder := t.Folder(uri)
	first, _ := t.place(folder)
	end, _ := t.place(folder + "\xff")
	if file, ok := t.File(uri); ok {
		return append([]File{file}, t.Files[first:end]...)
	}
	return t.Files[first:end:end]
}

// File returns the file at a URI. After "#" comes the name of one memory in it.
func (t Tree) File(uri string) (File, bool) {
	uri, line, _ := strings.Cut(t.Resolve(uri), "#")
	i, ok := t.place(uri)
	if !ok {
		return File{}, false
	}
	f := t.Files[i]
	if line != "" {
		f.Memories = slices.DeleteFunc(slices.Clone(f.Memories), func(m identity.Memory) bool { return m.Name != line })
	}
	return f, len(f.Memories) > 0
}

// An Entry is a file or a folder in a listing.
type Entry struct {
	// URI ends in a slash for a folder.
	URI string
	// Files are the one file, or all those below the folder.
	Files []File
}

// IsFolder reports whether the entry is one.
func (e Entry) IsFolder() bool { return strings.HasSuffix(e.URI, "/") }

// Abstract is the entry in one line.
func (e Entry) Abstract() string {
	if e.IsFolder() {
		return "files: " + strconv.Itoa(len(e.Files))
	}
	return e.Files[0].Abstract()
}

// Walk yields the file at a URI, or what that folder holds down to a depth,
// each folder before what is in it.
func (t Tree) Walk(uri string, depth int) iter.Seq[Entry] {
	return func(yield func(Entry) bool) { walk(t.Under(uri), t.Folder(uri), depth, yield) }
}

func walk(files []File, folder string, depth int, yield func(Entry) bool) bool {
	for len(files) > 0 && depth > 0 {
		entry := Entry{files[0].URI, files[:1]}
		rest, inside := strings.CutPrefix(entry.URI, folder)
		if child, _, deeper := strings.Cut(rest, "/"); inside && deeper {
			entry.URI = folder + child + "/"
			entry.Files = files[:sort.Search(len(files), func(i int) bool { return !strings.HasPrefix(files[i].URI, entry.URI) })]
		}
		if !yield(entry) || entry.IsFolder() && !walk(entry.Files, entry.URI, depth-1, yield) {
			return false
		}
		files = files[len(entry.Files):]
	}
	return true
}

// List is a folder's index: what it holds, or if recursive every file below it.
func (t Tree) List(uri string, recursive bool) []Entry {
	if recursive {
		return slices.DeleteFunc(slices.Collect(t.Walk(uri, math.MaxInt)), Entry.IsFolder)
	}
	return slices.Collect(t.Walk(uri, 1))
}
