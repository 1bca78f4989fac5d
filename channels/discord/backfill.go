package discord

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"
)

// A gap is what may have been missed in a DM, or in a channel and its threads.
type gap struct {
	cursor  *cursor
	guild   *guild // nil for a DM
	channel id
	after   id
	// until holds the last id that came before this connection, for the channel
	// and each thread. Later messages come live, in order with the changes
	// that may precede them.
	until map[id]id
	// retry is set once filling has failed.
	retry time.Time
}

func (g *gap) spot(channel id) spot {
	if g.guild == nil {
		return spot{channel: channel}
	}
	return spot{channel, g.guild, g.guild.places[channel]}
}

// openGaps starts a guild's backfill, from no earlier than the bot's first
// connection or its joining.
func (l *listener) openGaps(g *guild, joined time.Time) {
	c := l.guildCursor(g.ID)
	c.gaps, c.began, c.speakers = map[id]*gap{}, map[id]id{}, map[id]*member{}
	after := max(cmp.Or(c.saved, l.start), idAt(joined))
	var latest id
	for _, p := range g.places {
		latest = max(latest, p.Last)
		if p.Thread == nil && (p.threaded() || p.voice()) && g.permissions(p, g.bot).has(p.entry()|readHistory) {
			c.began[p.ID] = after
			l.openGap(&gap{cursor: c, guild: g, channel: p.ID, after: after, until: map[id]id{}})
		}
	}
	for _, p := range g.places {
		c.owe(p)
	}
	l.pass(c, min(after, latest)) // The overlap must not reach back beyond this.
	l.hear(c, latest)
}

// revive owes what was missed in a thread that was archived when the connection
// began, and that an event has brought to light. The list of archived threads
// may have been read just after it left.
func (l *listener) revive(g *guild, thread *place) {
	c := l.guildCursor(g.ID)
	if after := c.began[thread.Parent]; after != 0 && thread.Last > after && c.gaps[thread.Parent] == nil {
		l.openGap(&gap{cursor: c, guild: g, channel: thread.Parent, after: after, until: map[id]id{}})
	}
	c.owe(thread)
}

func (p *progress) guildCursor(guild id) *cursor { return p.cursor(guildCursor + guild.String()) }

// owe adds a place to its channel's gap, if that is open and does not have it yet.
func (c *cursor) owe(p *place) {
	if g := c.gaps[p.channel()]; g != nil && !p.forum() {
		if _, owed := g.until[p.ID]; !owed {
			g.until[p.ID] = p.Last
		}
	}
}

// catchUp fills a channel's gap ahead of a live message there, which keeps the
// room in order. A gap that has failed holds nothing up.
func (l *listener) catchUp(ctx context.Context, c *cursor, channel, live id) error {
	g := c.gaps[channel]
	if g == nil || !g.retry.IsZero() {
		return nil
	}
	if g.guild == nil {
		g.until[channel] = live - 1
	}
	return l.fill(ctx, g)
}

// A historyError is a failure to read history, which does not end the connection.
type historyError struct{ error }

// fill stores a gap's messages and closes it, or leaves it for another try.
func (l *listener) fill(ctx context.Context, g *gap) error {
	if g.cursor.gaps[g.channel] != g || g.guild != nil && l.guilds[g.guild.ID] != g.guild || time.Now().Before(g.retry) {
		return nil
	}
	err := l.replay(ctx, g)
	if failure, ok := errors.AsType[historyError](err); ok && ctx.Err() == nil {
		l.log.Warn("Discord's history could not be read, and will be asked for again", "room", g.channel.alias(), "error", failure.error)
		g.retry, l.failed = time.Now().Add(l.retry), append(l.failed, g)
		return nil
	}
	if err == nil {
		delete(g.cursor.gaps, g.channel)
	}
	if len(g.cursor.gaps) == 0 {
		clear(g.cursor.speakers)
	}
	return err
}

// A line is the history of one channel or thread, read a page at a time.
type line struct {
	place, until id
	page         []message
	// next is what the next page comes after, or zero if there is none.
	next id
}

// replay merges a gap's lines by id.
func (l *listener) replay(ctx context.Context, g *gap) error {
	if g.guild != nil {
		if err := l.oweArchived(ctx, g); err != nil && !outOfReach(err) {
			return historyError{err}
		}
	}
	var lines []*line // by their first messages, none empty
	resume := func(ln *line) error {
		if len(ln.page) == 0 && ln.next != 0 && ln.next < ln.until {
			if err := l.turnPage(ctx, ln); err != nil {
				return err
			}
		}
		if len(ln.page) > 0 {
			at, _ := slices.BinarySearchFunc(lines, ln, func(a, b *line) int { return cmp.Compare(a.page[0].ID, b.page[0].ID) })
			lines = slices.Insert(lines, at, ln)
		}
		return nil
	}
	for place, until := range g.until {
		if err := l.review(ctx, g.spot(place), g.after.time()); err != nil && !outOfReach(err) {
			return historyError{err}
		}
		if err := resume(&line{place: place, until: until, next: g.after}); err != nil {
			return err
		}
	}
	for len(lines) > 0 {
		ln := lines[0]
		m := &ln.page[0]
		lines, ln.page = slices.Delete(lines, 0, 1), ln.page[1:]
		at := g.spot(m.Channel)
		if g.guild == nil {
			l.pass(g.cursor, m.ID)
		} else {
			l.addMembers(ctx, g.guild.ID, m, g.cursor.speakers)
		}
		l.said(at, m)
		l.edited(at, m) // It may have been stored before its edit.
		g.after = m.ID
		if err := resume(ln); err != nil {
			return err
		}
	}
	return nil
}

func (l *listener) turnPage(ctx context.Context, ln *line) error {
	if err := l.flush(ctx); err != nil {
		return err
	}
	page, err := l.api.history(ctx, ln.place, ln.next)
	if err != nil && !outOfReach(err) {
		return historyError{err}
	}
	if ln.next = 0; len(page) == pageSize {
		ln.next = page[pageSize-1].ID
	}
	ln.page = slices.DeleteFunc(page, func(m message) bool { return m.ID > ln.until })
	return nil
}

// addMembers gives a message from history the nicknames that a live one carries.
func (l *listener) addMembers(ctx context.Context, guild id, m *message, known map[id]*member) {
	lookUp := func(user id) *member {
		if _, ok := known[user]; !ok {
			known[user], _ = l.api.member(ctx, guild, user) // Without it, their own name serves.
		}
		return known[user]
	}
	if m.Author.ID == l.self {
		return
	}
	if m.Webhook == 0 {
		m.Member = lookUp(m.Author.ID)
	}
	for i, u := range m.Mentions {
		m.Mentions[i].Member = lookUp(u.ID)
	}
}

// oweArchived adds the threads that were written in and then archived during a gap.
func (l *listener) oweArchived(ctx context.Context, g *gap) error {
	channel := g.guild.places[g.channel]
	if channel == nil || !channel.threaded() {
		return nil
	}
	lists := []string{"threads/archived/public"}
	const joined = "users/@me/threads/archived/private"
	if channel.Type == discordgo.ChannelTypeGuildText {
		if lists = append(lists, joined); g.guild.permissions(channel, g.guild.bot).has(manageThreads) {
			lists[1] = "threads/archived/private"
		}
	}
	for _, list := range lists {
		for before := ""; ; {
			page, err := get[struct {
				Threads []*place `json:"threads"`
				More    bool     `json:"has_more"`
			}](ctx, l.api, "/channels/%s/%s?limit=%d%s", g.channel, list, pageSize, before)
			if err != nil {
				return err
			}
			for _, thread := range page.Threads {
				if thread.Last > g.after && g.guild.places[thread.ID] == nil {
					g.guild.add(thread)
					g.cursor.owe(thread)
				}
			}
			if !page.More || len(page.Threads) == 0 {
				break
			}
			// Joined threads come by id, and the others by when they were archived.
			if last := page.Threads[len(page.Threads)-1]; list == joined {
				before = "&before=" + last.ID.String()
			} else if last.Thread != nil && idAt(last.Thread.Archived) >= g.after {
				before = "&before=" + url.QueryEscape(last.Thread.Archived.Format(time.RFC3339Nano))
			} else {
				break
			}
		}
	}
	return nil
}
