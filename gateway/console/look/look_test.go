package look_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/fstest"

	"vikingbot/gateway/console/look"
	"vikingbot/internal/standin/browsertest"
)

func site(t *testing.T) string {
	mux := http.NewServeMux()
	mux.Handle("GET /static/", look.Files(fstest.MapFS{"own.js": {Data: []byte(`
		try { document.body.innerHTML = "<b>markup</b>" } catch { document.querySelector("p").textContent = "refused" }`)}}))
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><link rel=icon href=static/icon.svg><link rel=stylesheet href=static/look.css>
			<p class=card></p><script>document.title = "inline"</script><script src=static/own.js></script>`)
	})
	server := httptest.NewServer(look.Secure(mux))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAPageRunsOnlyItsOwnFiles(t *testing.T) {
	tab := browsertest.Open(t)
	tab.Go(site(t))
	tab.Await("p", "refused")
	if title := browsertest.Eval[string](tab, "document.title"); title != "" {
		t.Errorf("an inline script set the title to %q", title)
	}
	if problems := tab.Problems(); len(problems) != 2 {
		t.Errorf("want the inline script and the markup reported, got %q", problems)
	}
	const colour = `getComputedStyle(document.querySelector("p")).backgroundColor`
	light := browsertest.Eval[string](tab, colour)
	tab.Show(browsertest.Dark)
	if dark := browsertest.Eval[string](tab, colour); dark == light {
		t.Errorf("a card is %s in both light and dark", dark)
	}
}

func TestWritesFromElsewhereAreRefused(t *testing.T) {
	url := site(t)
	for from, want := range map[string]int{"same-origin": 200, "same-site": 403, "cross-site": 403} {
		r, _ := http.NewRequest(http.MethodPost, url, nil)
		r.Header.Set("Sec-Fetch-Site", from)
		resp, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if resp.StatusCode != want {
			t.Errorf("%s: got %d, want %d", from, resp.StatusCode, want)
		}
	}
}
