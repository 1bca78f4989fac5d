package configs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Model is the language model, and the ways to reach it.
type Model struct {
	// Credentials are in failover order. With none, the bot runs without a model.
	Credentials []Credential
	// Temperature is nil, and MaxTokens zero, unless the file sets them.
	Temperature *float64
	MaxTokens   int
	// Timeout bounds one request.
	Timeout time.Duration
	// Failback is how long after a failover the first credential is tried again.
	Failback time.Duration
}

// named is another model on the first credential's server.
func (m Model) named(model string) Model {
	if len(m.Credentials) > 0 && m.Credentials[0].Model != model {
		m.Credentials = slices.Clone(m.Credentials[:1])
		m.Credentials[0].ID, m.Credentials[0].Model = model, model
	}
	return m
}

// A Credential is all that is needed to call one model on one server.
type Credential struct {
	// ID is unique and holds no secret, so it may be logged.
	ID       string
	Provider Provider
	// Model is the name that the server knows.
	Model string
	// APIKey is empty for a server that needs none.
	APIKey string
	// APIBase has no final slash. Requests go to APIBase+"/chat/completions"
	// for OpenAI, and to APIBase+"/v1/messages" for Anthropic.
	APIBase      string
	ExtraHeaders map[string]string
	// ExtraBody holds JSON values to add to each request's body.
	ExtraBody map[string]any
}

// A Provider is the protocol that a model server speaks.
type Provider string

const (
	// OpenAI is the Chat Completions API, whoever serves it.
	OpenAI Provider = "openai"
	// Anthropic is the Messages API.
	Anthropic Provider = "anthropic"
)

// A Transcription is an OpenAI-compatible server of APIBase+"/audio/transcriptions".
type Transcription struct {
	APIBase string `conf:"api_base,url"`
	APIKey  string `conf:"api_key"`
	Model   string `conf:"model"`
}

// A modelSection is what bot.agents and vlm have in common.
type modelSection struct {
	endpoint
	Credentials []credentialEntry `conf:"credentials"`
	Temperature *float64          `conf:"temperature"`
	MaxTokens   int               `conf:"max_tokens"`
	Timeout     float64           `conf:"timeout"`
	Failback    float64           `conf:"failback_timeout_seconds"`
}

type credentialEntry struct {
	endpoint
	ID string `conf:"id"`
	_  unused `conf:"api_version max_tokens,lacking"`
	_  unused `conf:"stream forward_api_key,ignored"`
}

// A vlmSection is the OpenViking server's model, and may hold keys that we do not know.
type vlmSection struct {
	Entries []credentialEntry `conf:"credentials,open"`
	modelSection
	Providers       map[string]*node `conf:"providers"`
	DefaultProvider string           `conf:"default_provider"`
	Backend         string           `conf:"backend"`
	Backup          *node            `conf:"backup"`
}

func (s modelSection) namesModel() bool { return s.Model != "" || len(s.Credentials) > 0 }

// model takes the credentials from bot.agents, else vlm, else the environment.
func (d *decoder) model(agents modelSection, vlmNode *node, fromEnvironment []Credential) Model {
	// The Python VikingBot writes this model, with no way to reach it, into a new file.
	if strings.HasPrefix(agents.Model, "openai/doubao-") && agents.Provider+agents.APIKey+agents.APIBase == "" {
		agents.Model = ""
	}
	var vlm modelSection
	var credentials []Credential
	if !agents.namesModel() {
		vlm, credentials = d.vlm(vlmNode, "vlm", nil)
	}
	if credentials == nil && (agents.namesModel() || agents.Provider+agents.APIKey+agents.APIBase != "") {
		credentials = d.credentials(agents, "bot.agents", nil)
	}
	if credentials == nil {
		credentials = fromEnvironment
	}
	return Model{
		Credentials: credentials,
		Temperature: cmp.Or(agents.Temperature, vlm.Temperature),
		MaxTokens:   cmp.Or(agents.MaxTokens, vlm.MaxTokens),
		Timeout:     seconds(cmp.Or(agents.Timeout, vlm.Timeout, 60)),
		Failback:    seconds(cmp.Or(agents.Failback, vlm.Failback, 600)),
	}
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }

// vlm decodes the server's model, and adds its credentials and its backup's to before.
func (d *decoder) vlm(n *node, path string, before []Credential) (modelSection, []Credential) {
	var s vlmSection
	d.decode(n, path, "open", &s)
	if s.Credentials = s.Entries; !s.namesModel() {
		return modelSection{}, before
	}
	s.Provider = cmp.Or(s.Provider, s.DefaultProvider, s.Backend)
	for name, provider := range s.Providers {
		if strings.EqualFold(name, s.Provider) || s.Provider == "" && len(s.Providers) == 1 {
			s.Provider = name
			d.decode(provider, join(path, "providers."+name), "open", &s.endpoint)
		}
	}
	_, credentials := d.vlm(s.Backup, join(path, "backup"), d.credentials(s.modelSection, path, before))
	return s.modelSection, credentials
}

// credentials adds those of s to all.
func (d *decoder) credentials(s modelSection, path string, all []Credential) []Credential {
	add := func(e endpoint, id, path string) {
		c, err := e.credential()
		if err != nil {
			d.fail(path, "%v", err)
		}
		c.ID = cmp.Or(id, c.Model)
		if slices.ContainsFunc(all, func(other Credential) bool { return other.ID == c.ID }) {
			c.ID += "#" + strconv.Itoa(len(all)+1)
		}
		all = append(all, c)
	}
	d.require(s.Temperature == nil || *s.Temperature <= 2, join(path, "temperature"), "must be from 0 to 2")
	if len(s.Credentials) == 0 {
		add(s.endpoint, "", path)
	}
	for i, entry := range s.Credentials {
		add(entry.within(s.endpoint), entry.ID, index(join(path, "credentials"), i))
	}
	return all
}

// within fills e's gaps from its section, whose key and headers go to no other server.
func (e endpoint) within(outer endpoint) endpoint {
	e.Provider, e.Model = cmp.Or(e.Provider, outer.Provider), cmp.Or(e.Model, outer.Model)
	placed := e
	placed.APIBase = cmp.Or(e.APIBase, outer.APIBase)
	ours, _ := placed.route()
	theirs, _ := outer.route()
	otherVendor := ours != theirs && (theirs != vendor{} || outer.Provider != "")
	if otherVendor || ours.root(placed.APIBase) != theirs.root(outer.APIBase) {
		return e
	}
	placed.APIKey = cmp.Or(e.APIKey, outer.APIKey)
	if len(e.ExtraHeaders) == 0 {
		placed.ExtraHeaders = outer.ExtraHeaders
	}
	if len(e.ExtraBody) == 0 {
		placed.ExtraBody = outer.ExtraBody
	}
	return placed
}

// transcription completes t, borrowing a key only for the server that it belongs to.
func (d *decoder) transcription(t Transcription, groqKey string, credentials []Credential) *Transcription {
	asked := t != Transcription{}
	if t.APIBase == "" && t.APIKey == "" && groqKey != "" {
		t.APIBase = groq.base
	}
	t.APIBase = cmp.Or(t.APIBase, openAI.base)
	if t.APIBase == groq.base {
		t.APIKey, t.Model = cmp.Or(t.APIKey, groqKey), cmp.Or(t.Model, "whisper-large-v3")
	}
	t.Model = cmp.Or(t.Model, "whisper-1")
	if len(credentials) > 0 && credentials[0].APIBase == t.APIBase {
		t.APIKey = cmp.Or(t.APIKey, credentials[0].APIKey)
	}
	if t.APIKey == "" && (t.APIBase == openAI.base || t.APIBase == groq.base) {
		d.require(!asked, "bot.transcription", "needs an api_key")
		return nil
	}
	return &t
}
