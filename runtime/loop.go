package runtime

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"vikingbot/identity"
	"vikingbot/runtime/llm"
)

// maxShrinks bounds the retries of a request that overflows.
const maxShrinks = 3

// ErrNoAnswer means that the model was reached, and wrote nothing.
var ErrNoAnswer = errors.New("the model gave no answer")

//go:embed rules.md
var rules string

//go:embed judge.md
var judgeRules string

// converse calls the model, and the tools that it asks for, until it answers.
func (w *work) converse(ctx context.Context) error {
	if err := w.resume(); err != nil {
		return err
	}
	if speak, err := w.judge(ctx); !speak || err != nil {
		return err
	}
	w.awaitTools(ctx)
	offered := w.offered()
	request := llm.Request{System: w.Character.prompt() + w.Persona + "\n\n" + rules}
	if w.Skills != nil {
		request.System += w.Skills()
	}
	w.vouched = append(w.vouched, request.System)
	for _, tool := range offered {
		request.Tools = append(request.Tools, tool.Spec())
	}
	iteration := 1
	for _, step := range w.steps {
		if step.Role == llm.Assistant {
			iteration++
		}
	}
	for shrink := 0; iteration <= w.MaxIterations; {
		if err := w.runCalls(ctx, offered); err != nil {
			return err
		}
		if request.Messages = w.messages(shrink); iteration == w.MaxIterations && len(w.steps) > 0 {
			request.Messages = append(request.Messages, llm.Message{Role: llm.User, Text: "# No more tool calls are possible. Answer now."})
		}
		response, err := w.Tab.Charge(w.Model).Complete(ctx, request, w.relay(iteration))
		switch {
		case errors.Is(err, llm.ErrOverflow) && shrink < maxShrinks:
			shrink++
			continue
		case err != nil:
			return err
		case len(response.Message.Calls) == 0:
			return w.conclude(response)
		}
		if err := errors.Join(w.record(ctx, response.Message), ctx.Err()); err != nil {
			return err
		}
		iteration++
	}
	return fmt.Errorf("%w in %d calls", ErrNoAnswer, w.MaxIterations)
}

// judge asks the cheaper model, if there is one, whether to speak unasked.
func (w *work) judge(ctx context.Context) (speak bool, err error) {
	if w.Judge == nil || !w.Cue.Volunteered() || len(w.steps) > 0 {
		return true, nil
	}
	messages := append(w.messages(1), llm.Message{Role: llm.User, Text: "# Should the colleague speak? Write only YES or NO."})
	response, err := w.Tab.Charge(w.Judge).Complete(ctx, llm.Request{System: judgeRules, Messages: messages}, nil)
	return strings.HasPrefix(strings.ToUpper(strings.TrimLeft(response.Message.Text, decoration)), "YES"), err
}

func (w *work) conclude(response llm.Response) error {
	text := strings.TrimSpace(response.Message.Text)
	switch {
	case text == "":
		return ErrNoAnswer
	case isSilence(text):
		return nil
	case mayBeSilence(text):
		w.report(Content, text) // all of it was held back
	case response.Truncated:
		text += " …"
	}
	w.answer.Text, w.answer.Kind = text, identity.Answered
	return nil
}

// relay reports one model call's deltas, holding back what may yet be silence.
func (w *work) relay(iteration int) func(llm.Delta) {
	if w.Report == nil {
		return nil
	}
	var held string
	var speaking bool
	begin := func() {
		held, speaking = "", false
		w.report(Iteration, fmt.Sprintf("Iteration %d/%d", iteration, w.MaxIterations))
	}
	begin()
	return func(d llm.Delta) {
		if d.Restart {
			begin()
		}
		if d.Reasoning != "" {
			w.report(Reasoning, d.Reasoning)
		}
		if held += d.Text; held != "" && (speaking || !mayBeSilence(held)) {
			w.report(Content, held)
			held, speaking = "", true
		}
	}
}
