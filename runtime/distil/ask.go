package distil

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"

	"vikingbot/identity"
	"vikingbot/memoryclient"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/llm"
)

// maxCalls bounds one batch's looks at more memories and its retries together.
const maxCalls = 4

// wholeTask follows the messages, or a small model would answer them instead.
const wholeTask = "# Write down what the new messages say that is worth remembering, and who said it, as JSON."

//go:embed prompt.md
var promptFile string

var prompt = sync.OnceValue(func() string {
	var lines []string
	for _, facet := range identity.Facets {
		values := strings.Join(facet.Values(), ", ")
		if facet == identity.TimeZone {
			values = "an IANA name, such as Asia/Tokyo"
		}
		lines = append(lines, "- `"+string(facet)+"`: "+values)
	}
	return strings.Replace(promptFile, "{{facets}}", strings.Join(lines, "\n"), 1)
})

// A result is the sound part of the model's last proposal, and what was wrong with the rest.
type result struct {
	changes []change
	styles  []styleChange
	problem error
}

// ask has the model propose patches until all are sound, or it has had its tries.
func (d *Distiller) ask(ctx context.Context, b *batch, task string) (r result, err error) {
	t := memoryclient.NewTranscript(b.turn, d.Zone)
	dialogue := b.dialogue(t)
	related, err := d.find(ctx, b, dialogue)
	if err != nil {
		return r, err
	}
	request := llm.Request{System: prompt()}
	next, previous := "# Memories\n"+b.show(t, related, memoryclient.Overview)+"\n\n"+dialogue+"\n\n"+task, ""
	for range maxCalls {
		request.Messages = append(request.Messages, llm.Message{Role: llm.User, Text: next})
		request.Schema = b.schema()
		response, err := d.complete(ctx, b, request)
		answer := strings.TrimSpace(response.Message.Text)
		if err != nil || answer == previous && answer != "" { // one that repeats itself will not mend it
			return r, err
		}
		previous, request.Messages = answer, append(request.Messages, llm.Message{Role: llm.Assistant, Text: cmp.Or(answer, "(nothing)")})
		p, problem := parse(answer)
		if problem != nil && response.Truncated {
			problem = errors.New("the answer is too long, and was cut off")
		}
		// An update rewrites a memory, so it would lose any part that was not shown.
		read := slices.DeleteFunc(slices.Clone(b.memories), func(m identity.Memory) bool {
			updated := slices.ContainsFunc(p.Patches, func(p patch) bool { return p.Op == "update" && p.Memory == number(m.ID) })
			wanted := p.asks() && slices.Contains(p.Read, number(m.ID)) || updated && b.clipped[m.ID]
			return !wanted
		})
		if problem == nil && (p.asks() || len(read) > 0) {
			found, err := d.find(ctx, b, p.Search)
			if err != nil {
				return r, err
			}
			r.problem, previous = errors.New("the model only asked to see more"), ""
			next = "# In full\n" + b.show(t, read, memoryclient.Full) + "\n\n# Found\n" + b.show(t, found, memoryclient.Overview) +
				"\n\nNothing is stored yet. Now give your whole answer."
			continue
		}
		if problem == nil {
			r.changes, r.styles, problem = b.check(p)
			b.traceCopies(r.changes, dialogue)
		}
		if r.problem = problem; problem == nil {
			break
		}
		next = "Nothing is stored yet. Give the whole answer again, mending or leaving out what is wrong:\n" + problem.Error()
	}
	return r, nil
}

// find returns the room's memories that match text. Those that cite the batch
// come first, so that distilling it again does not repeat them.
func (d *Distiller) find(ctx context.Context, b *batch, text string) (memories []identity.Memory, err error) {
	matches, err := d.Library.Find(ctx, b.turn, text, math.MaxInt) // resources rank among them
	var others []identity.Memory
	for _, match := range matches {
		switch {
		case match.Type == identity.Resource || match.Room != b.turn.Room().ID:
		case slices.ContainsFunc(match.Cites, b.fresh):
			memories = append(memories, match.Memory)
		case len(others) < shownMemories:
			others = append(others, match.Memory)
		}
	}
	memories = append(memories, others...)
	return memories[:min(len(memories), b.part(shownMemories))], err
}

func (d *Distiller) complete(ctx context.Context, b *batch, request llm.Request) (llm.Response, error) {
	tab := d.Meter.Open(spender(b.turn.Room().ID))
	response, err := tab.Charge(d.Model).Complete(ctx, request, nil)
	if err != nil && !errors.Is(err, budget.ErrSpent) {
		err = fmt.Errorf("%w: %w", errModel, err)
	}
	return response, errors.Join(err, tab.Finish(ctx))
}

// answers reports whether a failure was down to the batch, as with a content
// filter or a small context: the model must then take one that holds nothing.
func (d *Distiller) answers(ctx context.Context, b *batch, failed error) bool {
	if failure, ok := errors.AsType[*llm.Failure](failed); ctx.Err() != nil || ok && failure.Status == http.StatusTooManyRequests && !errors.Is(failed, llm.ErrOverflow) {
		return false
	}
	_, err := d.complete(ctx, b, llm.Request{System: prompt(), Schema: b.schema(), Messages: []llm.Message{{Role: llm.User, Text: "# New messages\nNone."}}})
	return err == nil
}
