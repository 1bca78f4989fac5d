package tools

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

const (
	// searchPatience keeps a memory that hangs from holding up the conversation.
	searchPatience = 10 * time.Second
	mostMatches    = 8
	nothingFound   = "Nothing found."
)

type searchArguments struct {
	Query     string
	TargetURI string  `json:"target_uri"`
	MinScore  float64 `json:"min_score"`
}

// Search returns the tool that looks through the memories, documents and
// messages that a turn may read. budget is the most characters of messages.
func Search(memory memoryclient.Memory, library memoryclient.Library, budget int) Tool {
	return New("openviking_search", "Search memories, documents and earlier messages. The query may name a speaker, and a time such as yesterday.", Reads,
		`{"query":{"type":"string"},"target_uri":{"type":"string"}}`,
		func(ctx context.Context, turn identity.Turn, call Call, in searchArguments) (result Result, err error) {
			if strings.TrimSpace(in.Query) == "" {
				return result, errors.New(`"query" is empty`)
			}
			ctx, cancel := context.WithTimeout(ctx, searchPatience)
			defer cancel()
			target := memoryclient.NewTree(turn.Agent(), nil).Resolve(in.TargetURI)
			var wanted func(memoryclient.Match) bool
			if target != memoryclient.Root {
				wanted = func(m memoryclient.Match) bool { return memoryclient.Within(memoryclient.URI(m.Memory), target) }
			}
			matches, libraryErr := memoryclient.FindWhere(ctx, library, turn, in.Query, mostMatches, wanted)
			var lines []string
			for _, match := range matches {
				uri, shown := memoryclient.Address(match.Memory), match.Memory
				if match.Score < matches[0].Score*cmp.Or(in.MinScore, 0.35) {
					break
				}
				if match.Passage != "" {
					shown.Abstract, uri = match.Passage, ""
				}
				lines, result.Memories = append(lines, call.Transcript.Memory(shown, memoryclient.Abstract)+" "+uri), append(result.Memories, match.Memory)
			}
			if target == memoryclient.Root {
				var found memoryclient.Recollection
				found, err = memory.Recall(ctx, turn, memoryclient.Query{Text: in.Query, Asked: call.Asked, Budget: budget, Transcript: call.Transcript})
				lines, result.Given = append(lines, found.Text), found.Messages
			}
			// What one store found is worth having while the other is down.
			if result.Text = strings.TrimSpace(strings.Join(lines, "\n")); result.Text == "" && cmp.Or(libraryErr, err) != nil {
				return Result{}, errMemoryDown
			}
			result.Text = cmp.Or(result.Text, nothingFound)
			return result, nil
		}, "query")
}
