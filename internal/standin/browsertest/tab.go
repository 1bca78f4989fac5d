// Package browsertest drives headless Chromium as a person would. Every step
// waits for its condition, and a page that throws, breaks its content policy or
// fails to load a file fails the test.
package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"vikingbot/internal/standin"
)

// A Tab is the one page of a browser with an empty profile.
type Tab struct {
	tb  testing.TB
	ctx context.Context

	mu       sync.Mutex
	problems []string
}

// Open starts a browser that reaches only loopback, until the test ends.
func Open(tb testing.TB) *Tab {
	tb.Helper()
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(standin.Program(tb, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	browser, quit := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(browser)
	tab := &Tab{tb: tb, ctx: ctx}
	var listening sync.WaitGroup
	tb.Cleanup(func() {
		closeTab()
		quit()
		listening.Wait()
		for _, problem := range tab.Problems() {
			tb.Errorf("the browser reports: %s", problem)
		}
	})
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			// A page may rightly be answered with a refusal; a script or a style may not.
			refusal := strings.HasPrefix(m.Text, "Failed to load resource") && filepath.Ext(m.URL) != ".js" && filepath.Ext(m.URL) != ".css"
			if err == nil && !refusal && (m.Type == "error" || m.Type == chromedp.ConsoleException) {
				tab.mu.Lock()
				tab.problems = append(tab.problems, m.Text)
				tab.mu.Unlock()
			}
		}
	})
	tab.Show(Light)
	if _, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err != nil {
		tb.Fatal(err)
	}
	return tab
}

// Problems takes what the browser has reported so far, which then fails no test.
func (t *Tab) Problems() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	problems := t.problems
	t.problems = nil
	return problems
}

func run[T any](t *Tab, step string, action chromedp.Action[T]) T {
	t.tb.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, time.Minute)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		t.tb.Fatalf("%s: %v", step, err)
	}
	return value
}

// Eval is the value of a JavaScript expression in the page.
func Eval[T any](t *Tab, expression string) T {
	t.tb.Helper()
	return run(t, expression, chromedp.Evaluate[T](expression))
}

// Go loads a page.
func (t *Tab) Go(url string) {
	t.tb.Helper()
	run(t, "load "+url, chromedp.Navigate(url))
}

// find is an expression for the first visible match of a selector that holds a text.
func find(selector, text string) string {
	arguments, _ := json.Marshal([]string{selector, text})
	return fmt.Sprintf(`(([selector, text]) => document.readyState == "complete" &&
		[...document.querySelectorAll(selector)].find(e => e.checkVisibility() && e.innerText.includes(text)))(%s)`, arguments)
}

// with waits for an element, through any loading of pages, and calls a function with it.
func (t *Tab) with(selector, text, function string) {
	t.tb.Helper()
	expression := fmt.Sprintf(`(e => !!e && ((%s)(e), true))(%s)`, function, find(selector, text))
	found := false
	defer func() {
		if !found {
			page, _ := chromedp.Run(t.ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
			t.tb.Logf("the page is %s", page)
		}
	}()
	standin.Await(t.tb, fmt.Sprintf("%s with %q", selector, text), func() bool {
		if found, _ = chromedp.Run(t.ctx, chromedp.Evaluate[bool](expression)); !found {
			time.Sleep(25 * time.Millisecond)
		}
		return found
	})
}

// Await waits until something visible that matches a CSS selector holds a text.
func (t *Tab) Await(selector, text string) {
	t.tb.Helper()
	t.with(selector, text, "e => e")
}

// Click clicks what Await would find. Await its outcome before the next step.
func (t *Tab) Click(selector, text string) {
	t.tb.Helper()
	t.with(selector, text, "e => setTimeout(() => e.click())")
}

// Fill gives a field the focus and a value.
func (t *Tab) Fill(selector, value string) {
	t.tb.Helper()
	quoted, _ := json.Marshal(value)
	t.with(selector, "", fmt.Sprintf(`e => {
		e.focus(); e.value = %s
		for (const type of ["input", "change"]) e.dispatchEvent(new Event(type, {bubbles: true}))
	}`, quoted))
}

// Press types on the keyboard: "\r" is Enter, and "\t" is Tab.
func (t *Tab) Press(keys string) {
	t.tb.Helper()
	run(t, "press keys", chromedp.KeyEvent(keys))
}

// Text is what the page shows now.
func (t *Tab) Text() string {
	t.tb.Helper()
	return Eval[string](t, "document.body.innerText")
}

// A Screen is a size and a colour scheme.
type Screen struct {
	Name          string
	Width, Height int64
	Scheme        string
}

// The screens on which every page must look right.
var (
	Light = Screen{"light", 1280, 800, "light"}
	Dark  = Screen{"dark", 1280, 800, "dark"}
	Phone = Screen{"phone", 390, 844, "light"}
)

// Show puts the page on a screen.
func (t *Tab) Show(s Screen) {
	t.tb.Helper()
	run(t, "resize", chromedp.EmulateViewport(s.Width, s.Height))
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: s.Scheme}}}
	if _, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, media); err != nil {
		t.tb.Fatal(err)
	}
}

// Fits fails the test if the page scrolls sideways on the screen that it is on.
func (t *Tab) Fits(name string) {
	t.tb.Helper()
	if over := Eval[int](t, "document.documentElement.scrollWidth - innerWidth"); over > 0 {
		t.tb.Errorf("%s is %d pixels too wide", name, over)
	}
}

// Review is Fits on each screen. Where $VIKINGBOT_SCREENSHOTS names a folder,
// it saves the page there on each.
func (t *Tab) Review(name string) {
	t.tb.Helper()
	folder := os.Getenv("VIKINGBOT_SCREENSHOTS")
	for _, s := range []Screen{Phone, Dark, Light} {
		t.Show(s)
		if t.Fits(name + " on the " + s.Name + " screen"); folder != "" {
			picture := run(t, "take a screenshot", chromedp.FullScreenshot(100))
			if err := os.WriteFile(filepath.Join(folder, name+"-"+s.Name+".png"), picture, 0o600); err != nil {
				t.tb.Fatal(err)
			}
		}
	}
}
