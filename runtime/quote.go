package runtime

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"vikingbot/channels/markup"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
	"vikingbot/runtime/engage"
)

const quoteChars, passageChars = 1500, 600

// quote answers without a model, by listing the evidence.
func (w *work) quote(ctx context.Context) (Answer, error) {
	if w.Errand != nil {
		return Answer{Kind: identity.Notice, Text: "I have no model configured, so I can only pass this on: " + markup.Literal(w.Errand.Task)}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, recallPatience)
	defer cancel()
	q := w.query(quoteChars, nil)
	q.Strict = true
	var found memoryclient.Recollection
	var err error
	if w.Cue.Unasked() {
		found.Messages, err = engage.Statements(ctx, w.Memory, w.Turn, q)
	} else {
		found, err = w.Memory.Recall(ctx, w.Turn, q)
	}
	if err != nil {
		return Answer{}, err
	}
	remembered, err := engage.Remembered(ctx, w.Library, w.Turn, q.Text)
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Kind: identity.Notice, Recalled: found.Text}
	if len(found.Messages)+len(remembered) == 0 {
		if w.Cue == journal.Addressed {
			answer.Text = "I have no model configured, so I can only quote what people said, and I found nothing on that."
		}
		return answer, nil
	}
	var b strings.Builder
	b.WriteString("I have no model configured, so I am only quoting what people said:\n")
	for _, m := range found.Messages {
		where := ""
		if m.ID.Room() != w.Turn.Room().ID {
			where = ", in " + w.transcript.Room(m.ID.Room())
		}
		fmt.Fprintf(&b, "\n- **%s** (%s%s): %s", markup.Literal(w.transcript.Name(m.Speaker)), m.Time.In(w.zone).Format("Mon 2 Jan 2006 15:04"), markup.Literal(where), markup.Literal(m.Body()))
	}
	answer.add(w.Turn.Room().ID, found.Messages, nil)
	if len(remembered) > 0 {
		m := remembered[0]
		passage := memoryclient.Clip(strings.Join(strings.Fields(cmp.Or(m.Passage, m.Abstract)), " "), passageChars)
		fmt.Fprintf(&b, "\n- **%s**: %s", markup.Literal(m.Name), markup.Literal(passage))
		// With a message among what it was given, the reply's text is not kept.
		answer.add(w.Turn.Room().ID, []identity.Message{w.Question}, []identity.Memory{m.Memory})
	}
	answer.Text = b.String()
	return answer, nil
}
