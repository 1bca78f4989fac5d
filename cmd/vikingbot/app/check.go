package app

import (
	"context"
	"log/slog"

	"vikingbot/configs"
	"vikingbot/internal/embed"
)

// CheckEmbedding embeds a word, which fetches a local model that is not yet at hand.
func CheckEmbedding(ctx context.Context, config *configs.Config, log *slog.Logger) error {
	_, err := embed.New(*config.Embedding, modelFolder(config), log).Embed(ctx, []string{"hello"}, embed.Query)
	return err
}
