// Package setup works out a first settings file, from answers that it tests as
// they are given.
package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"vikingbot/configs"
)

const none, otherServer = "none", "other"

// Answers are those given beforehand, as the flags of `vikingbot init`.
type Answers struct {
	Provider   string            `group:"Model" placeholder:"NAME" help:"Such as openai, anthropic or ollama; none for no model."`
	Model      string            `group:"Model" placeholder:"NAME" help:"The model's name."`
	APIBase    string            `group:"Model" placeholder:"URL" help:"Its server, if not the provider's own."`
	APIKey     string            `group:"Model" placeholder:"KEY" help:"Its key, best as '$${VARIABLE}'."`
	Platform   string            `group:"Platform" enum:",slack,discord,telegram,feishu,email,none" default:"" placeholder:"NAME" help:"slack, discord, telegram, feishu, email or none."`
	Set        map[string]string `group:"Platform" mapsep:"none" placeholder:"KEY=VALUE" help:"A key of the channel, such as token='$${TELEGRAM_TOKEN}'. Repeat for more."`
	AllowFrom  []string          `group:"Platform" placeholder:"ID" help:"Who is admitted without pairing."`
	Embeddings *bool             `negatable:"" help:"Recall by meaning too, with a local model of 130 MB."`
	Import     []string          `sep:"none" type:"path" placeholder:"FILE" help:"Chat history to load. Repeat for more."`
	References bool              `help:"Write every secret as a reference to an environment variable."`
	Storage    string            `type:"path" placeholder:"DIR" help:"Where to keep data. Default: ~/.openviking/data."`
}

func (a Answers) namesModel() bool { return a.Provider+a.Model+a.APIBase+a.APIKey != "" }

// A Part is something that can be tested.
type Part int

// The parts, in the order of their questions.
const (
	Model Part = iota
	Channel
	Embeddings
)

// A Wizard fills in its Answers.
type Wizard struct {
	Answers
	// Dialog is nil where nothing can be asked.
	Dialog *Dialog
	Out    io.Writer
	// NoImport leaves out the offer of one.
	NoImport bool
	// Test prints how a part of some settings is doing, and reports whether it works.
	Test func(Part, *configs.Config) bool

	draft
	platform platform
}

// A Result is the outcome of a set-up.
type Result struct {
	// Text is the settings file.
	Text string
	// Variables must be set to secrets that it refers to. This process has them.
	Variables []string
	// Import lists the history to load.
	Import []string
	// Then says how to bring the bot into a room. It is empty without a platform.
	Then string
}

// Run asks for what is missing, unless both a model and a platform are given.
func (w *Wizard) Run() (Result, error) {
	if w.namesModel() && w.Platform != "" {
		w.Dialog = nil
	} else if w.Dialog == nil && !w.namesModel() && w.Platform == "" {
		return Result{}, errors.New("there is no terminal to ask in: give --provider or --platform, as `vikingbot init --help` shows")
	}
	w.storage = w.Storage
	for _, step := range []func() error{w.checkFlags, w.chooseModel, w.choosePlatform, w.offerEmbeddings, w.offerImport, w.placeSecrets} {
		if err := step(); w.Dialog != nil && w.Dialog.err != nil {
			return Result{}, w.Dialog.err
		} else if err != nil {
			return Result{}, err
		}
	}
	text, err := w.render()
	used := slices.DeleteFunc(w.variables, func(name string) bool { return !strings.Contains(text, "${"+name+"}") })
	return Result{text, slices.Compact(used), w.Import, w.platform.then}, err
}

func (w *Wizard) checkFlags() error {
	if _, known := configs.FindProvider(w.Provider); !known && !slices.Contains([]string{"", none, otherServer}, w.Provider) {
		return fmt.Errorf("there is no provider %q; for any OpenAI-compatible server, give --api-base and --model", w.Provider)
	} else if w.Provider == none && w.Model+w.APIBase+w.APIKey != "" {
		return errors.New("--provider none takes no --model, --api-base or --api-key")
	} else if len(w.Set)+len(w.AllowFrom) > 0 && (w.Platform == none || w.Platform == "" && w.Dialog == nil) {
		return errors.New("--set and --allow-from need a --platform")
	}
	for _, path := range w.Import {
		if _, err := os.Stat(path); err != nil {
			return err
		}
	}
	return nil
}

var errProblems = errors.New("nothing was written; mend that, or add --no-test to write the settings as they are")

// settle tests a part until it works or the user keeps it, and has ask ask again if they wish.
func (w *Wizard) settle(part Part, ask func(again bool) error) error {
	for again, choice := false, "change"; ; again = true {
		if choice == "change" {
			if err := ask(again); err != nil || w.Dialog != nil && w.Dialog.err != nil {
				return err
			}
		}
		w.refer(false)
		config, err := w.config()
		if err == nil && (part == Model && w.Provider == none || w.Test(part, config)) {
			return nil
		} else if w.Dialog == nil {
			return cmp.Or(err, errProblems)
		}
		if choice = "change"; err != nil {
			fmt.Fprintln(w.Out, "PROBLEM ", err)
			continue
		}
		choice = w.Dialog.choose("What now?", []option{
			{"change", "answer again"}, {"retest", "it has been mended"}, {"keep", "mend it later; `vikingbot doctor` tests it"},
		}, "change", nil)
		if choice == "keep" || choice == "" {
			return nil
		}
	}
}

func (w *Wizard) chooseModel() error {
	defer func() {
		if config, err := w.config(); err == nil && w.Provider == none && len(config.Model.Credentials) > 0 {
			fmt.Fprintf(w.Out, "Note: the environment gives it the model %s all the same.\n", config.Model.Credentials[0].Model)
		}
	}()
	return w.settle(Model, func(again bool) error {
		if w.Dialog != nil && (again || !w.namesModel()) {
			w.askModel()
		}
		if w.model = nil; w.Provider != none && w.namesModel() {
			if w.Provider == otherServer || w.Provider == "" && w.APIBase != "" {
				w.Provider = string(configs.OpenAI)
			}
			w.model.set("provider", w.Provider)
			w.model.set("model", w.Model)
			w.model.set("api_base", w.APIBase)
			w.model.set("api_key", w.APIKey)
		}
		return nil
	})
}

func (w *Wizard) askModel() {
	d, suggestion := w.Dialog, "openai"
	for _, name := range []string{"anthropic", "openai"} {
		if provider, _ := configs.FindProvider(name); provider.Keyed {
			suggestion = name
		}
	}
	w.Provider = d.choose("Which model should it think with? Other names work too, such as deepseek, gemini or openrouter.", []option{
		{"openai", "OpenAI"}, {"anthropic", "Anthropic"}, {"ollama", "Ollama, on this machine"},
		{otherServer, "any OpenAI-compatible server"}, {none, "no model: it only quotes what people said"},
	}, suggestion, func(name string) bool { _, known := configs.FindProvider(name); return known })
	if w.Model, w.APIBase, w.APIKey = "", "", ""; w.Provider == none {
		return
	}
	provider, known := configs.FindProvider(w.Provider)
	if provider.Placeless {
		w.APIBase = d.line("Its address, such as http://localhost:8080/v1", "", false)
	}
	w.Model = d.line("Model", provider.Model, false)
	variable := (&object{{"provider", w.Provider}, {"api_base", w.APIBase}}).variable("api_key")
	if !known {
		w.APIKey = w.askSecret("API key, if it needs one", variable, true)
	} else if provider.Hosted {
		w.APIKey = w.askSecret("API key", variable, false)
	}
	if provider.Keyed && w.APIKey == "${"+variable+"}" {
		w.APIKey = "" // so that it goes only to the server that the environment names
	}
}

// askSecret takes $NAME for the secret itself unless there is such a variable,
// since the complaint that there is none would print it.
func (w *Wizard) askSecret(prompt, variable string, optional bool) string {
	answer := w.Dialog.secret(prompt, variable, optional)
	if isReference(answer) && answer[1] != '{' && os.Getenv(answer[1:]) == "" {
		return w.stow(variable, answer)
	}
	return answer
}

func (w *Wizard) choosePlatform() error {
	return w.settle(Channel, func(again bool) error {
		if w.Dialog != nil && (again || w.Platform == "") {
			var options []option
			for _, p := range platforms {
				options = append(options, p.option)
			}
			w.Platform = w.Dialog.choose("Where should it work?", options, w.Platform, nil)
		}
		chosen := platforms[slices.IndexFunc(platforms, func(p platform) bool { return p.name == cmp.Or(w.Platform, none) })]
		if chosen.name != w.platform.name && chosen.name != none {
			fmt.Fprintf(w.Out, "\n%s\n", chosen.checklist())
			if again {
				w.Set, w.AllowFrom = nil, nil
			}
		}
		if w.platform, w.channel = chosen, nil; chosen.name == none {
			return nil
		}
		return w.askChannel(again)
	})
}

func (w *Wizard) askChannel(again bool) error {
	c, d := &w.channel, w.Dialog
	c.set("type", w.platform.name)
	given := maps.Clone(w.Set)
	for _, q := range w.platform.questions {
		answer, suggestion := given[q.key], ""
		if delete(given, q.key); q.guess != nil {
			suggestion = q.guess(*c)
		}
		switch {
		case d == nil && answer == "" && !q.optional:
			return fmt.Errorf("%s needs --set %s=VALUE", w.platform.name, q.key)
		case d == nil, answer != "" && !again:
		case isSecret(q.key):
			answer = w.askSecret(q.prompt, c.variable(q.key), q.optional)
		default:
			answer = d.line(q.prompt, suggestion, q.optional)
		}
		c.set(q.key, answer)
	}
	if w.platform.name == "email" {
		c.set("smtp_password", c.text("imap_password"))
		if d != nil && given["consent_granted"] == "" {
			c.set("consent_granted", d.confirm("May the bot read all new mail there, and answer it?"))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		c.set(key, given[key])
	}
	if len(w.AllowFrom) > 0 {
		c.set("allow_from", w.AllowFrom)
	}
	return nil
}

func (w *Wizard) offerEmbeddings() error {
	return w.settle(Embeddings, func(again bool) error {
		if w.Dialog != nil && (again || w.Embeddings == nil) {
			fmt.Fprintln(w.Out, "\nIt recalls by words. A local model of English adds recall by meaning, for a download of 130 MB\nand 85 MB of memory.")
			w.Embeddings = new(w.Dialog.confirm("Use it?"))
		}
		w.embeddings = w.Embeddings != nil && *w.Embeddings
		return nil
	})
}

func (w *Wizard) offerImport() error {
	if w.Dialog == nil || w.NoImport || len(w.Import) > 0 {
		return nil
	}
	fmt.Fprintln(w.Out, "\nIt can start from your history: a Slack export, Telegram's result.json, an mbox or JSON Lines.")
	for {
		path := typedPath(w.Dialog.line("File to import (Enter for none)", "", true))
		if path == "" {
			return nil
		} else if _, err := os.Stat(path); err != nil {
			fmt.Fprintln(w.Out, "PROBLEM ", err)
			continue
		}
		w.Import = []string{path}
		return nil
	}
}

// typedPath undoes what a shell would, for a path that was typed or dragged in.
func typedPath(path string) string {
	if _, err := os.Stat(path); err == nil {
		return path
	}
	path = strings.ReplaceAll(strings.Trim(path, `"'`), `\ `, " ")
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir() // without one, the file is not found
		return filepath.Join(home, rest)
	}
	return path
}

func (w *Wizard) placeSecrets() error {
	written := 0
	w.secrets(func(*object, string, string) { written++ })
	if written > 0 && w.Dialog != nil && !w.References {
		w.References = w.Dialog.choose("Where should the secrets be kept?", []option{
			{"file", "in the settings file, which only you can read"}, {"variables", "in environment variables that you set; the file names them"},
		}, "file", nil) == "variables"
	}
	w.refer(w.References)
	return nil
}
