package configs

import (
	"cmp"
	"errors"
	"strings"
)

// Feishu holds the settings of a Feishu or Lark app.
type Feishu struct {
	AppID     string `conf:"app_id"`
	AppSecret string `conf:"app_secret"`
	// Domain is "feishu" or "lark": the service on which the app was made.
	Domain string `conf:"domain"`
	// APIBase, if set, overrides Domain.
	APIBase string `conf:"api_base,url"`
	// BotName serves only if Feishu gives the bot no name.
	BotName string `conf:"bot_name"`
	// OpenHistory is the operator's word that every public group shows
	// newcomers its history, which Feishu does not report.
	OpenHistory bool `conf:"open_history"`
	// EncryptKey and VerificationToken guard webhooks. A long connection needs neither.
	EncryptKey        string `conf:"encrypt_key"`
	VerificationToken string `conf:"verification_token"`
	// ThreadRequireMention, if set, is folded into the Channel's Engage.
	ThreadRequireMention *bool `conf:"thread_require_mention"`

	_ struct{} `conf:"allow_cmd_from,lacking"`
}

// Root is the address of the API. It is empty if Domain is not known.
func (f *Feishu) Root() string {
	switch strings.ToLower(strings.TrimRight(strings.TrimSpace(f.Domain), "/")) {
	case "", "feishu", "https://open.feishu.cn":
		return cmp.Or(f.APIBase, "https://open.feishu.cn")
	case "lark", "https://open.larksuite.com":
		return cmp.Or(f.APIBase, "https://open.larksuite.com")
	}
	return ""
}

func (f *Feishu) setDefaults() { f.Domain = "feishu" }

func (f *Feishu) login() string { return f.AppID }

func (f *Feishu) settle(c *Channel) ([]string, error) {
	if f.Root() == "" {
		return nil, errors.New("domain must be feishu or lark; for any other server, set api_base")
	}
	if c.Engage == "" && f.ThreadRequireMention != nil && *f.ThreadRequireMention {
		c.Engage = Mention
	}
	return nil, nil
}
