package setup

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"

	"vikingbot/configs"
	"vikingbot/internal/lazy"
)

// An object is a JSON object that keeps its keys in order.
type object []member

type member struct {
	key   string
	value any
}

// set replaces or adds a key, or for the empty string does nothing.
func (o *object) set(key string, value any) {
	if i := o.index(key); value == "" {
		return
	} else if i >= 0 {
		(*o)[i].value = value
		return
	}
	*o = append(*o, member{key, value})
}

func (o *object) index(key string) int {
	return slices.IndexFunc(*o, func(m member) bool { return m.key == key })
}

func (o *object) text(key string) (text string) {
	if i := o.index(key); i >= 0 {
		text, _ = (*o)[i].value.(string)
	}
	return text
}

// MarshalJSONTo implements [json.MarshalerTo].
func (o *object) MarshalJSONTo(to *jsontext.Encoder) error {
	err := to.WriteToken(jsontext.BeginObject)
	for _, m := range *o {
		err = errors.Join(err, to.WriteToken(jsontext.String(m.key)), json.MarshalEncode(to, m.value))
	}
	return errors.Join(err, to.WriteToken(jsontext.EndObject))
}

// A draft is the settings so far.
type draft struct {
	storage        string
	model, channel object
	embeddings     bool
	// variables are those that stand for a secret which the environment lacked.
	variables []string
}

func (d *draft) render() (string, error) {
	var root, bot object
	if d.storage != "" {
		root.set("storage", object{{"workspace", d.storage}})
	}
	if d.embeddings {
		root.set("embedding", object{{"dense", object{{"provider", "local"}}}})
	}
	if d.model != nil {
		bot.set("agents", d.model)
	}
	if d.channel != nil {
		bot.set("channels", []object{d.channel})
	}
	root.set("bot", bot)
	text, err := json.Marshal(&root, jsontext.WithIndent("  "))
	if err != nil {
		return "", errors.New("an answer is not UTF-8 text") // the error might quote it
	}
	return string(text) + "\n", nil
}

// config reads the draft as the gateway will.
func (d *draft) config() (*configs.Config, error) {
	text, err := d.render()
	if err != nil {
		return nil, err
	}
	config, err := configs.Parse("", text)
	if err != nil { // a place in a file that nobody has seen is of no use
		return nil, errors.New(strings.TrimLeft(err.Error(), ":0123456789 "))
	}
	return config, nil
}

var (
	secretKey = lazy.Regexp(`(?i)(token|secret|password|key|proxy)$`)
	reference = lazy.Regexp(`^\$(\{[A-Za-z_]\w*\}|[A-Z][A-Z\d_]*)$`)
)

func isSecret(key string) bool { return secretKey().MatchString(key) }

func isReference(text string) bool { return reference().MatchString(text) }

// holdsLogin reports whether text is an address with a user or a password written out in it.
func holdsLogin(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.User != nil && configs.Literal(text)
}

// variable is the usual name of the one that holds a section's secret.
func (o *object) variable(key string) string {
	owner := cmp.Or(o.text("type"), o.text("provider"))
	if o.text("type") == "" && o.text("api_base") != "" || owner == "" {
		owner = "model" // OpenAI's variable is for OpenAI alone
	}
	return strings.ToUpper(strings.ReplaceAll(owner+"_"+key, "-", "_"))
}

// secrets calls f with each secret that is written out.
func (d *draft) secrets(f func(section *object, key, value string)) {
	for _, section := range []*object{&d.model, &d.channel} {
		for _, m := range *section {
			if value, _ := m.value.(string); isSecret(m.key) && !isReference(value) || holdsLogin(value) {
				f(section, m.key, value)
			}
		}
	}
}

// refer moves secrets to this process's environment, and leaves references:
// for all, or only for those that a file would not give back as they are.
func (d *draft) refer(all bool) {
	names := map[string]string{}
	d.secrets(func(section *object, key, value string) {
		if all || !configs.Literal(value) {
			names[value] = cmp.Or(names[value], section.variable(key))
			section.set(key, d.stow(names[value], value))
		}
	})
}

// stow puts a secret in a variable of this process, and returns the reference to it.
func (d *draft) stow(name, secret string) string {
	if os.Getenv(name) != secret {
		_ = os.Setenv(name, secret) // it refuses only a NUL, which can be neither typed nor passed
		d.variables = append(d.variables, name)
	}
	return "${" + name + "}"
}
