package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	maxCommands     = 8
	maxCommandBytes = 100_000
	searchPath      = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
)

// environment is all that a confined command is given, besides its folders.
// Git and Node fail on a file in /etc that they can see but not read.
var environment = []string{"PATH=" + searchPath, "LANG=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1", "OPENSSL_CONF=/dev/null"}

// A backend is one way to start a command.
type backend struct {
	name string
	// prepare returns the process for a job. The caller closes its ExtraFiles.
	prepare func(job) (*exec.Cmd, error)
}

var direct = backend{"direct", func(j job) (*exec.Cmd, error) { return exec.Command(j.args[0], j.args[1:]...), nil }}

// A job is a program and all that it may touch.
type job struct {
	args, env []string
	// tmp is empty, like dir, in a trial of the backend.
	dir, tmp string
	readable []string
	// limits are zero for a job that is not confined.
	limits limits
}

func (j job) writable() []string {
	if j.dir == "" {
		return nil
	}
	return []string{j.dir, j.tmp}
}

// An Outcome is how a command ended.
type Outcome struct {
	// Output is both streams. A long one has its middle left out.
	Output string
	// Code is the exit status, or 128 plus a signal's number.
	Code int
	// Stopped names the limit that ended it, if one did.
	Stopped Limit
}

// A Limit is a reason to stop a command, worded for a model.
type Limit string

// Error lets a Limit be the cause of a context's end.
func (l Limit) Error() string { return string(l) }

// The limits on a command.
const (
	TimeLimit    Limit = "it ran out of time"
	OutputLimit  Limit = "it printed too much"
	MemoryLimit  Limit = "it used too much memory"
	ProcessLimit Limit = "it started too many processes"
	DiskLimit    Limit = "the workspace is full; delete some files, those in $TMPDIR too"
)

// job wraps a command in a shell that sets its limits, and starts it only
// once a line comes on standard input.
func (s *Sandbox) job(command, dir string, l limits) job {
	shell := s.program("bash")
	if shell == "" {
		shell = "/bin/sh"
	}
	script := `read -r _ && cd "./$1" && exec "$2" -c "$3" </dev/null`
	j := job{env: os.Environ()}
	if s.Confined() {
		script = fmt.Sprintf("ulimit -c 0 && ulimit -d %d && ulimit -f %d && %s", l.memory>>10, l.disk.bytes>>9, script)
		j = job{env: slices.Clone(environment), readable: s.readable(system...), limits: l}
	}
	j.args = []string{"/bin/sh", "-c", script, "sh", dir, shell, command}
	return j
}

// Run runs a shell command in dir, a folder of the workspace. Nothing that it
// started outlives it. An error means that it could not start, that ctx ended,
// or that what it wrote could not be recorded.
func (w Workspace) Run(ctx context.Context, command, dir string) (Outcome, error) {
	s := w.box
	b, err := s.backend()
	if err != nil {
		return Outcome{}, errors.New("commands cannot be run here")
	}
	if len(command) > maxCommandBytes || strings.ContainsRune(command, 0) {
		return Outcome{}, fmt.Errorf("a command is text of at most %d bytes", maxCommandBytes)
	}
	clean, err := w.Clean(dir)
	if err != nil {
		return Outcome{}, about(dir, err)
	}
	select {
	case s.running <- struct{}{}:
		defer func() { <-s.running }()
	case <-ctx.Done():
		return Outcome{}, ctx.Err()
	}
	if err := w.linkSkills(); err != nil {
		return Outcome{}, about(".", err)
	}
	// In a full workspace, a command may still run, but add nothing.
	allowed := s.limits
	held, err := w.inventory()
	before := held.usage()
	if err != nil || before.exceeds(allowed.disk) {
		allowed.disk.bytes = 0
	}
	j := s.job(command, clean, allowed)
	j.dir, j.tmp = w.dir(), w.tmp()

	limited, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(s.settings.Timeout, func() { stop(TimeLimit) }).Stop()
	if s.Confined() {
		shown := s.SkillsDir()
		if w.inherits {
			shown = s.personaDir()
		}
		j.readable = append(j.readable, s.readable(shown, s.SkillsDir())...)
		j.env = append(j.env, "HOME="+j.dir, "TMPDIR="+j.tmp)
		ceiling := usage{max(before.bytes, s.limits.disk.bytes), max(before.files, s.limits.disk.files)}
		tooDeep := errors.Is(err, ErrFull)
		go every(limited, 200*time.Millisecond, func() {
			if now, err := measure(w.base); !tooDeep && (errors.Is(err, ErrFull) || now.exceeds(ceiling)) {
				stop(DiskLimit)
			}
		})
	}
	outcome, err := s.run(limited, b, j)
	holds, unread := w.inventory()
	if outcome.Code != 0 && outcome.Stopped == "" && s.Confined() && (errors.Is(unread, ErrFull) || holds.usage().bytes >= s.limits.disk.bytes) {
		outcome.Stopped = DiskLimit
	}
	if unread != nil {
		holds["."] = stamp{} // so that an erasure looks here, and finds it too deep as well
	}
	return outcome, cmp.Or(err, about(".", w.acknowledge(holds, held)))
}

// linkSkills makes the workspace, and lets commands find the skills where the
// file tools do. Anything in the link's way is moved aside.
func (w Workspace) linkSkills() error {
	defer w.lock()()
	_ = os.Chmod(w.dir(), 0o700) // a command may have locked it
	root, err := w.create()
	if err != nil {
		return err
	}
	defer root.Close()
	skills := w.box.SkillsDir()
	target, _ := root.Readlink(skillsName)
	if _, err := os.Stat(skills); err == nil && target != skills {
		_ = root.Rename(skillsName, skillsName+"-"+rand.Text())
		return root.Symlink(skills, skillsName)
	}
	return nil
}

func every(ctx context.Context, interval time.Duration, check func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
			check()
		}
	}
}
