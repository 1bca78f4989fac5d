package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/history"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

type feedbackCommand struct {
	listing
	Channel string `help:"Only this channel, or this type of channel."`
	Session string `aliases:"room" help:"Only this session or room."`
	Since   string `name:"updated-since" aliases:"since" placeholder:"TIME" help:"Only replies from this date or time on."`
	Until   string `name:"updated-until" aliases:"until" placeholder:"TIME" help:"Only replies before it."`
}

func (c *feedbackCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		stats, err := c.stats(a)
		if err != nil {
			return err
		}
		var rows [][]any
		for _, s := range stats {
			rating := "none"
			if s.Ratings > 0 {
				rating = fmt.Sprintf("%.2f of %d", s.MeanRating, s.Ratings)
			}
			rows = append(rows, []any{s.Channel, s.Replies, s.Unasked, s.ThumbsUp, s.ThumbsDown, s.Corrections, s.Repeats, rating})
		}
		return list(c.listing, stats, "No replies match.", "CHANNEL\tREPLIES\tUNASKED\tTHUMBS UP\tTHUMBS DOWN\tCORRECTED\tASKED AGAIN\tMEAN RATING", rows)
	})
}

func (c *feedbackCommand) stats(a *app.App) (stats []journal.FeedbackStats, err error) {
	period := []time.Time{{}, time.Now().Add(time.Hour)}
	for i, text := range []string{c.Since, c.Until} {
		if text != "" {
			if period[i], err = history.ParseTime(text, a.Config.Location); err != nil {
				return nil, err
			}
		}
	}
	var room identity.Room
	if c.Session != "" {
		if room, err = a.Journal.Room(identity.Alias{Realm: gateway.Sessions, ID: c.Session}); err != nil {
			if room, err = a.Room(c.Session); err != nil {
				return nil, err
			}
		}
	}
	stats, err = a.Journal.FeedbackStats(room.ID, period[0], period[1])
	return slices.DeleteFunc(stats, func(s journal.FeedbackStats) bool {
		return c.Channel != "" && string(s.Channel) != c.Channel && !strings.HasPrefix(string(s.Channel), c.Channel+"-")
	}), err
}
