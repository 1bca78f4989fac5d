//go:build linux

// Package faults_test runs real gateway processes on real servers, and breaks them.
package faults_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/configs"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
)

// These make the test binary a gateway, with a settings file, and first with a
// small disk of its own at a path.
const settingsVariable, diskVariable = "VIKINGBOT_FAULTS_SETTINGS", "VIKINGBOT_FAULTS_DISK"

func TestMain(m *testing.M) {
	if path := os.Getenv(settingsVariable); path != "" {
		if err := runGateway(path); err != nil {
			fmt.Fprintln(os.Stderr, "the gateway ended:", err)
			os.Exit(1)
		}
		return
	}
	_ = flag.Set("test.parallel", "4") // The cases mostly wait. The command line overrides this.
	m.Run()
}

// runGateway prints its URL and its admin code, and runs until it is told to
// end or its parent has gone.
func runGateway(path string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); os.Exit(1) }()
	if disk := os.Getenv(diskVariable); disk != "" {
		if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=16m"); err != nil {
			return err
		}
	}
	config, err := configs.Load(path)
	if err != nil {
		return err
	}
	bot, err := app.Open(ctx, config, slog.Default())
	if err != nil {
		return err
	}
	defer bot.Close()
	code, err := bot.Gateway.AdminCode()
	if err != nil {
		return err
	}
	return bot.Serve(ctx, bot.Handler("test"), func(e app.Endpoint) { fmt.Println(e.URL, code) })
}

func must(tb testing.TB, err error) {
	if tb.Helper(); err != nil {
		tb.Fatal(err)
	}
}

// settings writes a file for a gateway that works in dir. It makes no model
// call but for a question.
func settings(tb testing.TB, dir string, model *modeltest.Server, bot apptest.Object) string {
	bot["budget"], bot["memory"] = apptest.Object{"daily_tokens": 1 << 40}, apptest.Object{"sync": false}
	path := apptest.WriteSettings(tb, model, bot)
	text, err := os.ReadFile(path)
	must(tb, err)
	must(tb, os.WriteFile(path, bytes.Replace(text, []byte(`"workspace":"`+filepath.Dir(path)), []byte(`"workspace":"`+dir), 1), 0o600))
	return path
}

func at(url string) apptest.Object { return apptest.Object{"url": url} }

// A process is a running gateway.
type process struct {
	*exec.Cmd
	tb             testing.TB
	url, adminCode string
	wait           func() error

	mu  sync.Mutex
	log bytes.Buffer
}

// spawn returns once the gateway takes requests. prepare may adjust its command.
func spawn(tb testing.TB, settings string, prepare ...func(*exec.Cmd)) *process {
	tb.Helper()
	p := &process{Cmd: exec.Command(os.Args[0]), tb: tb}
	p.Env, p.Stderr, p.wait = append(os.Environ(), settingsVariable+"="+settings, "GORACE=halt_on_error=1"), p, sync.OnceValue(p.Wait)
	for _, f := range prepare {
		f(p.Cmd)
	}
	_, err := p.StdinPipe()
	must(tb, err)
	output, err := p.StdoutPipe()
	must(tb, err)
	must(tb, p.Start())
	tb.Cleanup(func() {
		p.kill()
		if log := p.logged(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") || tb.Failed() {
			tb.Errorf("process %d logged:\n%.20000s", p.Process.Pid, log)
		}
	})
	line, err := bufio.NewReader(output).ReadString('\n')
	must(tb, err)
	p.url, p.adminCode, _ = strings.Cut(strings.TrimSpace(line), " ")
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(text)
}

func (p *process) logged() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

func (p *process) awaitLog(text string) {
	p.tb.Helper()
	standin.Await(p.tb, "the log to say "+text, func() bool { return strings.Contains(p.logged(), text) })
}

func (p *process) kill() { _, _ = p.Process.Kill(), p.wait() } // wait reports the signal

func (p *process) signal(s syscall.Signal) { must(p.tb, p.Process.Signal(s)) }

// open starts a request, which has a body if it is a POST.
func (p *process) open(path string, body apptest.Object) *http.Response {
	p.tb.Helper()
	method, data := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		data, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(p.tb.Context(), method, p.url+path, bytes.NewReader(data))
	must(p.tb, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(p.tb, err)
	return response
}

// request returns a function that waits for the status and the whole answer.
func (p *process) request(path string, body apptest.Object) (answer func() string) {
	p.tb.Helper()
	response := p.open(path, body) //nolint:bodyclose // answer does
	return func() string {
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		must(p.tb, err)
		return response.Status + " " + string(text)
	}
}

func (p *process) awaitConnected() {
	p.tb.Helper()
	standin.Await(p.tb, "a connected channel", func() bool { return strings.Contains(p.request("/health", nil)(), `"state":"connected"`) })
}

// A ticket is the word by which a question and its answer are known.
var tickets = regexp.MustCompile(`ticket\d+`)

func question(n int) string { return fmt.Sprintf("What is the status of ticket%d?", n) }

// answer names the ticket that the model is asked about.
func answer(r modeltest.Request) modeltest.Reply {
	asked := append([]string{"nothing"}, tickets.FindAllString(r.Last(), -1)...)
	return modeltest.Reply{Text: "All is well with " + asked[len(asked)-1]}
}
