package budget

import (
	"context"
	"errors"

	"vikingbot/internal/embed"
	"vikingbot/internal/journal"
	"vikingbot/runtime/llm"
)

// embeddedBytesPerToken has ten tokens of embedding count as one. They cost far
// less than a chat model's, and at par an import would stop distilling for days.
const embeddedBytesPerToken = 40

// Charge returns an embedder whose calls are put on the account. Those for
// passages are background work.
func (m *Meter) Charge(e embed.Embedder) embed.Embedder { return chargedEmbedder{e, m} }

type chargedEmbedder struct {
	embed.Embedder
	meter *Meter
}

func (c chargedEmbedder) Embed(ctx context.Context, texts []string, use embed.Use) (vectors [][]float32, err error) {
	size := 0
	for _, text := range texts {
		size += min(len(text), embed.MaxText)
	}
	cost := llm.Usage{Prompt: size/embeddedBytesPerToken + 1}
	tab := c.meter.Open(journal.Spender{Background: use == embed.Passage})
	err = tab.Pay(ctx, cost.Prompt, func() (llm.Usage, error) {
		if vectors, err = c.Embedder.Embed(ctx, texts, use); err != nil {
			return llm.Usage{}, err
		}
		return cost, nil
	})
	return vectors, errors.Join(err, tab.Finish(ctx))
}
