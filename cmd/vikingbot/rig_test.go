package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"vikingbot/internal/standin"
)

// asCommand makes the test binary vikingbot itself.
const asCommand = "VIKINGBOT_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	m.Run()
}

// A shell runs the command as a user would, with a home folder of its own.
type shell struct {
	testing.TB
	home string
	// config is the settings file, if there is one.
	config string
}

func newShell(t testing.TB, config string) shell { return shell{t, t.TempDir(), config} }

func (s shell) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), os.Args[0], args...)
	command.Env = []string{asCommand + "=1", "HOME=" + s.home, "TMPDIR=" + s.home, "PATH=" + os.Getenv("PATH"), "OPENVIKING_CONFIG_FILE=" + s.config,
		"GORACE=atexit_sleep_ms=0"}
	return command
}

// pipe returns the output of a command that must succeed.
func (s shell) pipe(input string, args ...string) string {
	s.Helper()
	var stderr bytes.Buffer
	command := s.command(args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	out, err := command.Output()
	if err != nil {
		s.Fatalf("%q: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}

func (s shell) run(args ...string) string {
	s.Helper()
	return s.pipe("", args...)
}

// fail returns all that a command prints, which must fail.
func (s shell) fail(args ...string) string {
	s.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err == nil {
		s.Fatalf("%q succeeded:\n%s", args, out)
	}
	return string(out)
}

// gateway starts one, and returns what it said at start-up. stop shuts it down.
func (s shell) gateway() (greeting string, stop func()) {
	s.Helper()
	_, greeting, stop = s.start()
	return greeting, stop
}

// start is gateway, with its process.
func (s shell) start() (process *os.Process, greeting string, stop func()) {
	s.Helper()
	out, err := os.CreateTemp(s.home, "gateway")
	if err != nil {
		s.Fatal(err)
	}
	defer out.Close()
	command := s.command("gateway")
	command.Stdout, command.Stderr = out, out
	if err := command.Start(); err != nil {
		s.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		_ = command.Process.Signal(syscall.SIGTERM) // Wait says how that went
		if err := command.Wait(); err != nil && s.Context().Err() == nil {
			s.Errorf("the gateway ended with %v", err)
		}
	})
	s.Cleanup(stop)
	standin.Await(s, "the gateway to start", func() bool {
		said, _ := os.ReadFile(out.Name())
		greeting = string(said)
		return strings.Contains(greeting, "prints another.\n\n")
	})
	return command.Process, greeting, stop
}

func (s shell) file(name, content string) string {
	s.Helper()
	path := filepath.Join(s.home, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.Fatal(err)
	}
	return path
}

// holds checks that text has each of parts, and lacks those that start with "!".
func (s shell) holds(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if part, unwanted := strings.CutPrefix(part, "!"); strings.Contains(text, part) == unwanted {
			s.Errorf("holding %q is %v of:\n%.4000s", part, unwanted, text)
		}
	}
}

func decode[T any](s shell, text string) (value T) {
	s.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		s.Fatalf("%v in %s", err, text)
	}
	return value
}

// logged is all that the shell's gateways have printed.
func (s shell) logged() (text string) {
	files, _ := filepath.Glob(filepath.Join(s.home, "gateway*")) // the pattern is valid
	for _, file := range files {
		data, _ := os.ReadFile(file)
		text += string(data)
	}
	return text
}
