package configs

import (
	"errors"
	"os"
	"strings"
)

// An Embedding says what turns text into vectors: an OpenAI-compatible server
// of APIBase+"/embeddings" or, without an APIBase, a model run in process.
type Embedding struct {
	// Model is the name that the server knows. In process, it is a Hugging Face
	// repository as "owner/name", a folder's absolute path, or empty for the default.
	Model string
	// The rest are for a server.
	APIBase      string
	APIKey       string
	ExtraHeaders map[string]string
	// Dimension is the length of a vector; zero is the model's own.
	Dimension int
	// BatchSize is the most texts in one request; zero is the default.
	BatchSize int
}

// A denseSection is the OpenViking server's too, and may hold keys that we do not know.
type denseSection struct {
	Provider     string            `conf:"provider"`
	Model        string            `conf:"model"`
	APIKey       string            `conf:"api_key"`
	APIBase      string            `conf:"api_base,url"`
	ExtraHeaders map[string]string `conf:"extra_headers"`
	Dimension    int               `conf:"dimension"`
	BatchSize    int               `conf:"batch_size"`
	Input        string            `conf:"input"`
}

// embedding returns nil, with a note, for a section that cannot be used. That
// is no error, since the section may be meant only for an OpenViking server.
func (d *decoder) embedding(n *node) *Embedding {
	if n.isEmpty() {
		return nil
	}
	var section struct {
		Dense *denseSection `conf:"dense,open"`
	}
	trial := decoder{places: map[string]place{}}
	trial.decode(n, "embedding", "open", &section)
	trial.require(section.Dense != nil, "embedding", "has no dense section")
	if trial.err == nil {
		settings, err := section.Dense.resolve()
		if err == nil {
			return &settings
		}
		trial.fail("embedding.dense", "%v", err)
	}
	d.note("embedding", "not used, so recall goes by words alone: "+trial.err.Error())
	return nil
}

// resolve takes the server from the file alone, never from a model's name or the environment.
func (s denseSection) resolve() (Embedding, error) {
	v := vendorNamed(s.Provider)
	switch {
	case strings.EqualFold(s.Provider, "local"):
		model, err := localModel(s.Model)
		return Embedding{Model: model}, err
	case s.Provider+s.APIBase == "", s.Provider != "" && (v == vendor{} || v == anthropic || v == vendorNamed("minimax")):
		return Embedding{}, errors.New(`needs the provider "local", or an OpenAI-compatible one such as "openai" or "ollama"`)
	case s.Model == "":
		return Embedding{}, errors.New("needs a model")
	case (s.Provider == "" || v == vendorNamed("volcengine")) && !strings.EqualFold(s.Input, "text"):
		return Embedding{}, errors.New(`means Volcengine's multimodal API; for an OpenAI-compatible one, set provider to "openai"`)
	case v.root(s.APIBase) == "":
		return Embedding{}, errors.New("needs an api_base")
	}
	base := v.root(strings.TrimSuffix(s.APIBase, "/embeddings"))
	c, err := endpoint{Provider: s.Provider, Model: s.Model, APIKey: s.APIKey, APIBase: base, ExtraHeaders: s.ExtraHeaders}.credential()
	return Embedding{c.Model, c.APIBase, c.APIKey, c.ExtraHeaders, s.Dimension, s.BatchSize}, err
}

var repository = pattern(`^\w[\w.-]*/\w[\w.-]*$`)

// localModel prefers a folder that exists to a repository of the same name.
func localModel(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	folder, err := absolute(name)
	if info, statErr := os.Stat(folder); err == nil && statErr == nil && info.IsDir() {
		return folder, nil
	}
	if !repository().MatchString(name) {
		return "", errors.New(`the model is neither a folder nor a Hugging Face "owner/name"; leave it out for the default`)
	}
	return name, nil
}
