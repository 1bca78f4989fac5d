package telegram

import (
	"bytes"
	"context"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"
	"github.com/tidwall/gjson"

	"vikingbot/channels"
)

const (
	// pollWait is how long Telegram holds a poll when nothing happens. One that
	// is still unanswered after pollGrace more shows that the line is dead.
	pollWait  = 30 * time.Second
	pollGrace = 15 * time.Second

	// noUpdate, as the last update seen, makes the SDK poll with no offset.
	noUpdate = -1
)

var wanted = bot.AllowedUpdates{
	models.AllowedUpdateMessage, models.AllowedUpdateEditedMessage, models.AllowedUpdateCallbackQuery,
	models.AllowedUpdateChannelPost, models.AllowedUpdateEditedChannelPost,
	models.AllowedUpdateMessageReaction, models.AllowedUpdateMyChatMember, models.AllowedUpdateChatMember,
}

// Run implements channels.Channel.
func (c *Channel) Run(ctx context.Context, sink channels.Sink) error {
	ctx, stop := context.WithCancelCause(ctx)
	p := &poller{Channel: c, sink: sink, stop: stop}
	// The first poll goes out while the bot learns its name and its groups.
	p.starting.Go(func() {
		if err := p.start(ctx); err != nil {
			stop(err)
		}
	})
	defer p.starting.Wait()
	defer p.errands.Wait()
	defer stop(nil)
	api, err := c.sdk(c.api.Token(),
		bot.WithHTTPClient(pollWait+time.Second, p),
		bot.WithAllowedUpdates(wanted),
		bot.WithInitialOffset(noUpdate),
		bot.WithNotAsyncHandlers(),
		bot.WithErrorsHandler(func(err error) { stop(explain(err)) }),
	)
	if err != nil {
		return err
	}
	api.Start(ctx)
	return context.Cause(ctx)
}

// A poller is the HTTP client of the SDK's polling loop, for one Run. The SDK
// confirms updates as soon as it has them, so the poller stores them first.
type poller struct {
	*Channel
	sink channels.Sink
	stop context.CancelCauseFunc

	// starting guards inbox and problems until it is done.
	starting sync.WaitGroup
	inbox    inbox
	problems []channels.Problem

	// errands are the calls that no poll waits for.
	errands   sync.WaitGroup
	connected bool
	body      bytes.Buffer
}

// start describes the stored groups afresh, and finds what limits the bot.
func (p *poller) start(ctx context.Context) error {
	me, err := p.api.GetMe(ctx)
	if err != nil {
		return explain(err)
	}
	rooms, err := p.sink.Rooms(ctx)
	if err != nil {
		return fmt.Errorf("list rooms: %w", err)
	}
	var groups []chat
	for _, room := range rooms {
		if c, ok := p.id.chat(room.Alias); ok && !c.direct() {
			groups = append(groups, c)
		}
	}
	p.inbox = newInbox(me, p.groups)
	if err := p.sink.Store(ctx, p.inbox.refresh(ctx, groups)...); err != nil {
		return err
	}
	if !me.CanReadAllGroupMessages && !p.administers(ctx, groups) {
		p.problems = append(p.problems, privacyMode)
	}
	return nil
}

// administers reports whether the bot is an admin of some of groups, and a
// plain member of none. An admin hears everything, even in privacy mode.
func (p *poller) administers(ctx context.Context, groups []chat) bool {
	admin, deaf := make([]bool, len(groups)), make([]bool, len(groups))
	inParallel(len(groups), func(i int) {
		standing, _ := p.standing(ctx, groups[i], int64(p.id)) // the next start asks again
		_, present := member(standing)
		admin[i] = standing.Administrator != nil
		deaf[i] = present && !admin[i]
	})
	return slices.Contains(admin, true) && !slices.Contains(deaf, true)
}

// Do makes one getUpdates call and stores what it brings. The SDK gets only
// the last update's ID, from which it makes the next offset.
func (p *poller) Do(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	response, err := p.fetch(request)
	if err != nil {
		return nil, err
	}
	updates, ok := p.decode(p.body.Bytes())
	if !ok {
		response.Body = io.NopCloser(&p.body) // The SDK reads the refusal.
		return response, nil
	}
	if err := p.store(ctx, updates); err != nil {
		p.stop(err)
		return nil, err
	}
	// Once all is confirmed the offset is dropped, because after a quiet week
	// IDs start again, perhaps below it.
	last := int64(noUpdate)
	if len(updates) > 0 {
		last = updates[len(updates)-1].ID
	}
	response.Body = io.NopCloser(bytes.NewReader(fmt.Appendf(nil, `{"ok":true,"result":[{"update_id":%d}]}`, last)))
	return response, nil
}

// fetch reads the answer to a poll into p.body.
func (p *poller) fetch(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), pollWait+pollGrace)
	defer cancel()
	request = request.WithContext(ctx)
	if !p.connected {
		// The first poll does not wait, so that it shows at once whether polling works.
		params, _ := json.Marshal(map[string]bot.AllowedUpdates{"allowed_updates": wanted})
		request, _ = http.NewRequestWithContext(ctx, http.MethodPost, request.URL.String(), bytes.NewReader(params))
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := p.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	p.body.Reset()
	if _, err := p.body.ReadFrom(response.Body); err != nil {
		return nil, unreachable{err}
	}
	return response, nil
}

// decode reads the updates in body, unless it is a refusal.
func (p *poller) decode(body []byte) (updates []models.Update, ok bool) {
	var batch struct {
		OK      bool            `json:"ok"`
		Updates []models.Update `json:"result"`
	}
	batch.Updates = make([]models.Update, 0, bytes.Count(body, []byte(`"update_id"`)))
	if jsonv2.Unmarshal(body, &batch) == nil { // it reads body once, and what it refuses is salvaged
		return batch.Updates, batch.OK
	}
	if !json.Valid(body) || !gjson.GetBytes(body, "ok").Bool() {
		return nil, false
	}
	for _, raw := range gjson.GetBytes(body, "result").Array() {
		updates = append(updates, p.salvage(raw))
	}
	return updates, true
}

// salvage decodes an update one field at a time, so that a field which the
// SDK's types do not fit does not cost the whole message.
func (p *poller) salvage(raw gjson.Result) models.Update {
	update := models.Update{ID: raw.Get("update_id").Int()}
	for kind, payload := range raw.ForEach {
		for field, value := range payload.ForEach {
			if payload.IsObject() && json.Unmarshal(fmt.Appendf(nil, "{%s:{%s:%s}}", kind.Raw, field.Raw, value.Raw), &update) != nil {
				p.log.Warn("part of a Telegram update could not be read", "update", update.ID, "field", field.Str)
			}
		}
	}
	return update
}

func (p *poller) store(ctx context.Context, updates []models.Update) error {
	p.starting.Wait()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	p.sink.Alive()
	events := p.inbox.events(ctx, updates)
	if err := context.Cause(ctx); err != nil {
		return err // Its rooms may not have been looked up.
	}
	if err := p.sink.Store(ctx, events...); err != nil {
		return err
	}
	for i := range updates {
		if press := updates[i].CallbackQuery; press != nil {
			p.errands.Go(func() { p.acknowledge(ctx, press.ID) })
		}
	}
	if !p.connected {
		p.connected = true
		p.sink.Connected(p.problems...)
		p.errands.Go(func() { p.offerMenu(ctx) })
	}
	return nil
}
