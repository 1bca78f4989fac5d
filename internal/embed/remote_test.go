package embed

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"vikingbot/configs"
	"vikingbot/internal/standin/modeltest"
)

func TestRemoteBatches(t *testing.T) {
	server := modeltest.Start(t, modeltest.Says(""))
	e := New(configs.Embedding{
		APIBase: server.URL, Model: "m", APIKey: "key", ExtraHeaders: map[string]string{"X-Team": "a"}, Dimension: 8, BatchSize: 2,
	}, "", nil)
	vectors := mustEmbed(t, e, Passage, "ship", " ", strings.Repeat("会", 1e4), "it", "Ship!")
	near(t, "the same word", vectors[4], vectors[0])
	near(t, "no word", vectors[1], []float32{1, 0, 0, 0, 0, 0, 0, 0})
	want := [][]string{{"ship", "."}, {strings.Repeat("会", MaxText/3), "it"}, {"Ship!"}}
	if !slices.EqualFunc(server.Requests(), want, func(r modeltest.Request, inputs []string) bool {
		return slices.Equal(r.Inputs, inputs) && r.Key == "key" && r.Header.Get("X-Team") == "a"
	}) {
		t.Errorf("the %d requests lack their texts, key or header", len(server.Requests()))
	}
}

func TestRemoteOrdersByIndex(t *testing.T) {
	server := modeltest.Start(t, func(modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Raw: `{"data": [{"index": 1, "embedding": [0, 2]}, {"index": 0, "embedding": [3, 4]}]}`}
	})
	vectors := mustEmbed(t, New(configs.Embedding{APIBase: server.URL, Model: "m"}, "", nil), Query, "a", "b")
	near(t, "vectors", slices.Concat(vectors...), []float32{0.6, 0.8, 0, 1})
}

func TestRemoteThatTakesNoDimension(t *testing.T) {
	server := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if r.Dimensions != 0 {
			return modeltest.Reply{Status: http.StatusBadRequest}
		}
		return modeltest.Reply{}
	})
	mustEmbed(t, New(configs.Embedding{APIBase: server.URL, Model: "m", Dimension: 64, BatchSize: 1}, "", nil), Query, "a", "b")
	if n := len(server.Requests()); n != 3 {
		t.Errorf("%d requests, want one refused and two answered", n)
	}
}

func TestRemoteFailures(t *testing.T) {
	for want, reply := range map[string]modeltest.Reply{
		"401":              {Status: 401, Error: "wrong key: secret"},
		"307":              {Status: 307, Header: http.Header{"Location": {"/v1/embeddings"}}},
		"429":              {Status: 429, RetryAfter: "3600"},
		"for each text":    {Raw: `{"data": "secret"}`},
		"3 numbers, not 2": {Vectors: [][]float32{{1, 2, 3}}},
		"empty vector":     {Vectors: [][]float32{{0, 0}}},
	} {
		server := modeltest.Start(t, func(modeltest.Request) modeltest.Reply { return reply })
		wantError(t, New(configs.Embedding{APIBase: server.URL, Model: "m", APIKey: "secret", Dimension: 2}, "", nil), want)
		if n := len(server.Requests()); n != 1 {
			t.Errorf("%s: %d requests, want 1", want, n)
		}
	}
}

// statuses answers each request with the next of them, in memory.
type statuses []int

func (s *statuses) RoundTrip(*http.Request) (*http.Response, error) {
	w, status := httptest.NewRecorder(), (*s)[0]
	if *s = (*s)[1:]; status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "2")
	}
	w.WriteHeader(status)
	_, _ = w.WriteString(`{"data": [{"embedding": [1]}]}`)
	return w.Result(), nil
}

func TestRemoteRetriesBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newRemote(configs.Embedding{APIBase: "http://127.0.0.1", Model: "m"})
		e.client.Transport = &statuses{503, 429, 200, 500, 500, 502}
		start := time.Now()
		if mustEmbed(t, e, Query, "a"); time.Since(start) != firstPause+2*time.Second {
			t.Errorf("waited %v, want one pause and then Retry-After", time.Since(start))
		}
		wantError(t, e, "502")
	})
}
