package memoryclient_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

func TestGrepFindsWhatTheExpressionAloneWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(most int, from ...string) (text string) {
		for range random.IntN(most) + 1 {
			text += from[random.IntN(len(from))]
		}
		return text
	}
	letters := []string{"a", "B", "k", "K", "\u212a", "s", "ſ", "σ", "ς", "Σ", "界", " "}
	matched := 0
	for range 3000 {
		m := identity.Memory{Abstract: pick(4, letters...), Text: pick(20, append(letters, "\n")...)}
		expression := pick(5, append(letters, "|", "+", "*", "?", ".", "^", "$", "(a|ks)", "(?i:k)", "[ab]", "(s|)", "a{0}")...)
		anyCase := random.IntN(2) == 0
		pattern, err := regexp.Compile(map[bool]string{true: "(?i)"}[anyCase] + expression)
		hits, grepErr := memoryclient.Grep(t.Context(), []memoryclient.File{{Memories: []identity.Memory{m}}}, expression, anyCase)
		if (err == nil) != (grepErr == nil) {
			t.Fatalf("%q: %v, but Grep says %v", expression, err, grepErr)
		} else if err != nil {
			continue
		}
		var got []string
		for hit := range hits {
			got = append(got, hit.Lines[hit.Line])
		}
		want := slices.DeleteFunc(strings.Split(m.Abstract+"\n"+m.Text, "\n"), func(line string) bool { return !pattern.MatchString(line) })
		if matched += len(want); !slices.Equal(got, want) {
			t.Fatalf("%s in %+v: got %q, want %q", pattern, m, got, want)
		}
	}
	if matched < 500 {
		t.Errorf("only %d lines matched", matched)
	}
}

func TestJoinedTreesAreTheTreeOfAllTheirMemories(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var all []identity.Memory
		parts := make([][]identity.Memory, random.IntN(6)+1)
		for id := range random.IntN(30) {
			m, part := identity.Memory{ID: identity.MemoryID(id), Type: identity.Resource, Name: string(rune('a' + random.IntN(20)))}, random.IntN(len(parts))
			all, parts[part] = append(all, m), append(parts[part], m)
		}
		var trees []memoryclient.Tree
		for _, part := range parts {
			trees = append(trees, memoryclient.NewTree("default", part))
		}
		if got, want := fmt.Sprint(trees[0].Join(trees[1:]...)), fmt.Sprint(memoryclient.NewTree("default", all)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestAFolderHoldsOnlyWhatIsBelowIt(t *testing.T) {
	var documents []identity.Memory
	for _, name := range []string{"a", "a-b.md", "a.md", "a/b.md", "a/c/d.md", "a0.md"} {
		documents = append(documents, identity.Memory{Type: identity.Resource, Name: name})
	}
	tree := memoryclient.NewTree("default", documents)
	for uri, want := range map[string]string{"resources/a/": "a a/b.md a/c/d.md", "viking://resources/a.md": "a.md", "resources/a/c": "a/c/d.md", "resources/b": "", "": "a a-b.md a.md a/b.md a/c/d.md a0.md"} {
		var names []string
		for _, f := range tree.Under(uri) {
			names = append(names, f.Memories[0].Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("under %q: %s", uri, got)
		}
	}
}
