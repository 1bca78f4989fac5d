package embed

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"vikingbot/configs"
)

const (
	defaultBatch = 32
	// MaxText is how many bytes of a text a server is sent. A token is at least one, and OpenAI takes 8,192.
	MaxText        = 8000
	maxAnswer      = 256 << 20
	requestTimeout = time.Minute
	attempts       = 3
	firstPause     = 500 * time.Millisecond
	longestPause   = 10 * time.Second
)

// A remote calls an OpenAI-compatible server.
type remote struct {
	configs.Embedding
	client *http.Client
	// fixedSize is set once the server has refused to be told a dimension.
	fixedSize atomic.Bool
}

func newRemote(settings configs.Embedding) *remote {
	return &remote{Embedding: settings, client: &http.Client{
		Timeout: requestTimeout,
		// Text goes only to the server that the settings name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Name includes the server, since two may mean different models by one name.
func (r *remote) Name() string {
	server := sha256.Sum256([]byte(r.APIBase))
	return fmt.Sprintf("%s/%d@%x", r.Model, r.Dimension, server[:4])
}

func (r *remote) Embed(ctx context.Context, texts []string, use Use) ([][]float32, error) {
	vectors := make([][]float32, 0, len(texts))
	for batch := range slices.Chunk(texts, cmp.Or(r.BatchSize, defaultBatch)) {
		req := request{Model: r.Model, Format: "float"}
		for _, text := range batch {
			// Servers refuse an empty text.
			req.Input = append(req.Input, prefix(r.Model, use)+cmp.Or(strings.TrimSpace(head(text, MaxText)), "."))
		}
		if !r.fixedSize.Load() {
			req.Dimensions = r.Dimension
		}
		more, err := r.retry(ctx, req)
		if refused, ok := errors.AsType[*refusal](err); ok && refused.isInvalid() && req.Dimensions != 0 {
			req.Dimensions = 0
			more, err = r.retry(ctx, req)
			r.fixedSize.Store(err == nil)
		}
		if err != nil {
			return nil, fmt.Errorf("embed with %s: %w", r.Model, err)
		}
		vectors = append(vectors, more...)
	}
	return vectors, nil
}

type request struct {
	Model      string   `json:"model"`
	Input      []string `json:"input"`
	Format     string   `json:"encoding_format"`
	Dimensions int      `json:"dimensions,omitempty"`
}

// A refusal leaves out the server's words, which may quote the key or the text.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	hint := "; check embedding.dense in the settings"
	if r.isPassing() {
		hint = ""
	}
	return fmt.Sprintf("the server answered %d %s%s", r.status, http.StatusText(r.status), hint)
}

func (r *refusal) isInvalid() bool {
	return r.status == http.StatusBadRequest || r.status == http.StatusUnprocessableEntity
}

func (r *refusal) isPassing() bool {
	return r.status == http.StatusRequestTimeout || r.status == http.StatusTooManyRequests || r.status >= 500
}

// retry posts req until it is answered, refused for good, or out of attempts.
func (r *remote) retry(ctx context.Context, req request) ([][]float32, error) {
	for attempt := 1; ; attempt++ {
		answer, err := r.post(ctx, req)
		if err == nil {
			return r.read(answer, len(req.Input))
		}
		pause := firstPause << (attempt - 1)
		refused, ok := errors.AsType[*refusal](err)
		if ok {
			pause = max(pause, refused.retryAfter)
		}
		if attempt == attempts || pause > longestPause || ok && !refused.isPassing() {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (r *remote) post(ctx context.Context, body request) ([]byte, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.APIBase+"/embeddings", bytes.NewReader(data))
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	if r.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+r.APIKey)
	}
	for name, value := range r.ExtraHeaders {
		req.Header.Set(name, value)
	}
	resp, err := r.client.Do(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16)
		return nil, &refusal{resp.StatusCode, time.Duration(seconds) * time.Second}
	}
	return io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
}

// withoutURL drops the address from err, since one may hold a credential.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// read checks an answer, and returns its vectors in the order of the texts.
func (r *remote) read(answer []byte, count int) ([][]float32, error) {
	type item struct {
		Index     int
		Embedding []float32
	}
	var body struct{ Data []item }
	if json.Unmarshal(answer, &body) != nil || len(body.Data) != count {
		return nil, errors.New("the answer is not a vector for each text; check embedding.dense.api_base")
	}
	slices.SortStableFunc(body.Data, func(a, b item) int { return cmp.Compare(a.Index, b.Index) })
	vectors := make([][]float32, count)
	size := cmp.Or(r.Dimension, len(body.Data[0].Embedding))
	for i, item := range body.Data {
		if vectors[i] = item.Embedding; len(item.Embedding) != size {
			return nil, fmt.Errorf("a vector has %d numbers, not %d; check embedding.dense.dimension", len(item.Embedding), size)
		}
		if !normalize(item.Embedding) {
			return nil, errors.New("the server sent an empty vector")
		}
	}
	return vectors, nil
}
