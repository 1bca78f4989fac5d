package tools_test

import (
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/local"
	"vikingbot/memoryclient/memorytest"
	"vikingbot/runtime/tools"
)

// readingRoom returns a library, and a way to call its tools as Chris in the room "team".
func readingRoom(t *testing.T) (*memorytest.Stacks, func(tool, arguments string) tools.Result) {
	s := memorytest.NewStacks(t, func(_ testing.TB, j *journal.Journal) memoryclient.Library {
		return local.NewLibrary(j, func() map[string]string { return map[string]string{"soul": "Be kind."} })
	})
	offered := append(tools.Browse(s.Library), tools.Search(local.New(s.Journal, slog.New(slog.DiscardHandler)), s.Library, 1000))
	return s, func(name, arguments string) tools.Result {
		turn := s.As("Chris", identity.Member, "team")
		for _, tool := range offered {
			if tool.Spec().Name == "openviking_"+name {
				result, err := tool.Run(t.Context(), turn, tools.Call{Arguments: []byte(arguments), Asked: memorytest.Noon, Transcript: memoryclient.NewTranscript(turn, time.UTC)})
				if err != nil {
					result.Text = "Error: " + err.Error()
				}
				return result
			}
		}
		panic(name)
	}
}

func TestMemoryTools(t *testing.T) {
	s, call := readingRoom(t)
	s.Learn("team", "Maya", identity.Memory{Name: "demo", Abstract: "The demo is on Friday.", Text: "Bring a laptop."})
	s.Learn("team", "Maya", identity.Memory{Type: identity.Preference, Name: "tea", Abstract: "Maya wants tea at a demo."})
	s.Learn("board", "Maya", identity.Memory{Name: "secret", Abstract: "The demo is a secret."})
	const demo, tea = "viking://user/default/memories/decisions/demo.md", "viking://user/default/peers/maya-1/memories/preferences/tea.md"
	for _, c := range []struct {
		tool, arguments, want string
		memories              int
	}{
		{"list", `{}`, "viking://user/ files: 3", 0},
		{"list", `{"uri":"viking://~/memories/decisions/"}`, demo + " The demo is on Friday.", 1},
		{"list", `{"uri":"user/default/peers","recursive":true}`, tea, 1},
		{"list", `{"uri":"viking://nowhere"}`, "Nothing found.", 0},
		{"search", `{"query":"demo"}`, "Maya: I say: The demo", 2},
		{"search", `{"query":"demo Friday laptop","target_uri":"viking://~/peers"}`, tea, 1},
		{"search", `{"query":"demo","target_uri":"viking://~/peer"}`, "Nothing found.", 0},
		{"search", `{"query":" "}`, "Error", 0},
		{"multi_read", `{"uris":["` + demo + `"]}`, "laptop.\n# Its evidence\n## team", 1},
		{"multi_read", `{"uris":["` + demo + `"],"offset":1,"limit":1}`, "  Bring a laptop.\n[cut: go on from offset 2", 1},
		{"multi_read", `{"uris":["~/memories/decisions/board.md","~/memories/soul.md"]}`, "There is no file", 1},
		{"multi_read", `{"uris":[]}`, "Error", 0},
		{"grep", `{"pattern":"^BRING","case_insensitive":true}`, demo + ":1: Bring a laptop.", 1},
		{"grep", `{"pattern":"demo"}`, tea + ":0:", 2},
		{"grep", `{"pattern":"("}`, "Error", 0},
		{"glob", `{"pattern":"**/de*/*.md"}`, demo, 1},
		{"glob", `{"pattern":"*.md","uri":"~/memories"}`, "soul.md", 1},
		{"glob", `{"pattern":"["}`, "Error", 0},
		{"forget", `{"uri":"~/memories/soul.md"}`, "Error", 0},
		{"forget", `{"uri":"` + tea + `"}`, "Error: only its owner", 0},
		{"forget", `{"uri":"~/memories/decisions/secret.md"}`, "Error: there is no such file", 0},
		{"forget", `{"uri":"~/memories"}`, "Error: there is no such file", 0},
		{"forget", `{"uri":"` + demo + `"}`, "Forgot 1", 0},
		{"glob", `{"pattern":"**/demo.md"}`, "Nothing found.", 0},
	} {
		got := call(c.tool, c.arguments)
		if !strings.Contains(got.Text, c.want) || strings.Contains(got.Text, "secret") || len(got.Memories) != c.memories {
			t.Errorf("%s %s drew on %d memories, and gave:\n%s", c.tool, c.arguments, len(got.Memories), got.Text)
		}
	}
}

func TestALongDocumentCanBeReadToItsEnd(t *testing.T) {
	s, call := readingRoom(t)
	text := "Title\n" + strings.Repeat("界", 30_000) + "needle\n" + strings.Repeat(strings.Repeat("界", 200)+"\n", 100) + "the end"
	if _, err := s.Library.Add(t.Context(), s.As("Chris", identity.Member, "team"), "long.md", text, nil); err != nil {
		t.Fatal(err)
	}
	read := func(offset string, limit int) string {
		return call("multi_read", fmt.Sprintf(`{"uris":["resources/long.md"],"offset":%s,"limit":%d}`, offset, limit)).Text
	}
	var all string
	for next := []string{"", "0"}; next != nil; {
		page := read(next[1], 0)
		if len([]rune(page)) > 9000 {
			t.Fatalf("a page has %d characters", len([]rune(page)))
		}
		all, next = all+page, regexp.MustCompile(`from offset (\d+)`).FindStringSubmatch(page)
	}
	if strings.Count(all, "界") != 50_000 || !strings.HasSuffix(all, "the end") {
		t.Errorf("read %d of the characters", strings.Count(all, "界"))
	}
	for _, word := range []string{"needle", "the end"} {
		found := regexp.MustCompile(`md:(\d+):`).FindStringSubmatch(call("grep", `{"pattern":"`+word+`"}`).Text)
		memorytest.Has(t, read(found[1], 1), word)
	}
}
