// Package slack connects a Slack app, in Socket Mode.
package slack

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"
	"golang.org/x/time/rate"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
)

const realm identity.Realm = "slack"

// A Channel is one Slack app, installed in one workspace.
type Channel struct {
	api  *slack.Client
	http *http.Client
	log  *slog.Logger
	self atomic.Pointer[login]
	// redrafts keeps drafts from using up the updates that finished replies need.
	redrafts *rate.Limiter
	signs    signs
	// silence is how long a socket may go without a keep-alive. Slack sends one
	// at least every 30 seconds.
	silence time.Duration
	// hold is how long live events wait behind those that were missed. Slack
	// wants each acknowledged within 3 seconds.
	hold time.Duration
	// retry is how often a failed backfill or removal of a sign is tried again.
	retry time.Duration
	// resurvey is how often rooms are described again, since Slack does not
	// report every change.
	resurvey time.Duration
}

var _ interface {
	channels.Channel
	channels.Typist
	channels.Drafter
	channels.Roster
	channels.Registrar
	channels.Fetcher
	channels.Uploader
	channels.Checker
} = (*Channel)(nil)

// New makes a channel. It returns a channels.Problem if a token is missing or
// of the wrong kind.
func New(settings configs.Slack, log *slog.Logger) (*Channel, error) {
	botToken, appToken := strings.TrimSpace(settings.BotToken), strings.TrimSpace(settings.AppToken)
	if !strings.HasPrefix(botToken, "xoxb-") {
		return nil, badBotToken("does not begin with xoxb-")
	}
	if !strings.HasPrefix(appToken, "xapp-") {
		return nil, badAppToken("does not begin with xapp-")
	}
	client := &http.Client{Transport: channels.NewTransport(), Timeout: 5 * time.Minute}
	root := strings.TrimRight(cmp.Or(settings.APIBase, slack.APIURL), "/") + "/"
	return &Channel{
		api:      slack.New(botToken, slack.OptionAppLevelToken(appToken), slack.OptionAPIURL(root), slack.OptionHTTPClient(client)),
		http:     client,
		log:      log,
		redrafts: rate.NewLimiter(rate.Every(2*time.Second), 10),
		signs:    signs{wanted: map[slack.ItemRef]bool{}},
		silence:  45 * time.Second,
		hold:     2 * time.Second,
		retry:    30 * time.Second,
		resurvey: time.Hour,
	}, nil
}

// Traits implements channels.Channel.
func (*Channel) Traits() channels.Traits {
	perRoom := channels.Pace{Every: time.Second, Burst: 5}
	return channels.Traits{
		Format:          format,
		Overall:         channels.Pace{Every: 200 * time.Millisecond, Burst: 20},
		PerGroup:        perRoom,
		PerDM:           perRoom,
		AdmitsMembers:   true,
		AnswersInThread: true,
		CommandPrefix:   "!",
		DraftEvery:      1500 * time.Millisecond,
	}
}

// A login is what Slack says of the bot token.
type login struct {
	slack.AuthTestResponse
	// scopes is nil if Slack did not list them.
	scopes []string
}

func (l *login) may(scope string) bool { return l.scopes == nil || slices.Contains(l.scopes, scope) }

func (l *login) wrote(m *slack.Msg) bool {
	return m.User == l.UserID || m.BotID != "" && m.BotID == l.BotID
}

// logIn asks Slack who the bot is.
func (c *Channel) logIn(ctx context.Context) (*login, error) {
	auth, err := c.api.AuthTestContext(ctx)
	if err != nil {
		return nil, explain("log in", err)
	}
	self := &login{AuthTestResponse: *auth}
	if scopes := auth.Header.Get("X-OAuth-Scopes"); scopes != "" {
		self.scopes = strings.Fields(strings.ReplaceAll(scopes, ",", " "))
	}
	c.self.Store(self)
	return self, nil
}

// whoami is logIn's latest answer, or a new one.
func (c *Channel) whoami(ctx context.Context) (*login, error) {
	if self := c.self.Load(); self != nil {
		return self, nil
	}
	return c.logIn(ctx)
}

func alias(id string) identity.Alias { return identity.Alias{Realm: realm, ID: id} }

// isDM reports whether a conversation is between two users.
func isDM(id string) bool { return strings.HasPrefix(id, "D") }
