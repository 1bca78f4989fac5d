package ovapi_test

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway/mcp"
	"vikingbot/gateway/ovapi"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/web"
)

const (
	agent = "default/default"
	token = "zq-gateway-token-1234"
)

var holds = standin.Holds

// write makes files in a new folder.
func write(t *testing.T, files map[string]string) (dir string) {
	dir = t.TempDir()
	for name, text := range files {
		if path := filepath.Join(dir, name); os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("could not write", name)
		}
	}
	return dir
}

// A cli is the real `ov`, with a home of its own.
type cli struct {
	*testing.T
	home string
}

func newCLI(t *testing.T, address, setting, credential string) cli {
	standin.Program(t, "ov")
	return cli{t, write(t, map[string]string{
		".openviking/ovcli.settings.conf": `{"language":"en"}`,
		".openviking/ovcli.conf":          fmt.Sprintf(`{"url":%q,%q:%q,"echo_command":false}`, address, setting, credential),
	})}
}

func (c cli) run(succeeds bool, args ...string) string {
	c.Helper()
	command := exec.CommandContext(c.Context(), standin.Program(c, "ov"), args...)
	command.Env = []string{"HOME=" + c.home, "TMPDIR=" + c.home, "PATH=" + os.Getenv("PATH"), "NO_COLOR=1", "COLUMNS=300"}
	out, err := command.CombinedOutput()
	if (err == nil) != succeeds {
		c.Errorf("ov %q: %v\n%s", args, err, out)
	}
	return string(out)
}

// shows runs a command in both output formats.
func (c cli) shows(command string, parts ...string) {
	c.Helper()
	holds(c, c.run(true, strings.Fields(command)...), parts...)
	out := c.run(true, append(strings.Fields(command), "-o", "json")...)
	if holds(c, out, parts...); json.Unmarshal([]byte(out), new(any)) != nil && !strings.Contains("read abstract overview", strings.Fields(command)[0]) {
		c.Errorf("ov %s -o json printed:\n%s", command, out)
	}
}

// refuses returns why a command fails, as one line.
func (c cli) refuses(command string) string {
	c.Helper()
	_, why, _ := strings.Cut(c.run(false, strings.Fields(command)...), "╭") // it first repeats what was typed
	return strings.Join(strings.Fields(strings.ReplaceAll(why, "│", " ")), " ")
}

var handbook = map[string]string{
	"handbook/Leave Policy.md":      "\ufeff# Leave\r\n\r\nIntro.\r\n\r\n## Parental\r\n\r\nParents get sixteen weeks.\r\nAsk Maya.\r\n",
	"handbook/ops/deploy.md":        "# Deploying\n\nRoll back with zqrollback.\x1b[2J\n",
	"handbook/ops/发布.txt":           "周五发布新版本",
	"handbook/ops/main.go":          "package main",
	"handbook/credentials.txt":      "zqcredential",
	"handbook/drafts/unfinished.md": "# Unfinished",
	"pricing.txt":                   "Pricing\nA seat costs twelve euros.",
}

func TestRealOVUsesTheEmbeddedMemory(t *testing.T) {
	bot := apptest.Start(t, nil, apptest.Object{"gateway": apptest.Object{"token": token}})
	address, dir := bot.Listen(), write(t, handbook)
	key := newAdmin(t, bot, 0, "maya").key
	caller, _ := bot.Guard().Key(key, "")
	ov, operator := newCLI(t, address, "api_key", key), newCLI(t, address, "gateway_token", token)
	ov.shows("health", "test", "default", "maya", "admin")
	operator.shows("health", "operator")
	ov.shows("ls viking://resources", "!handbook")
	ov.shows("add-resource --wait --exclude drafts "+dir+"/handbook", "viking://resources/handbook", "no outsiders", "credentials.txt", "main.go")
	operator.shows("add-resource --wait "+dir+"/pricing.txt --parent viking://resources/sales", "viking://resources/sales/pricing.txt")

	const leave = "viking://resources/handbook/leave-policy.md"
	ov.shows("ls", "viking://resources", "viking://user")
	ov.shows("ls viking://resources/handbook", leave, "Leave", "viking://resources/handbook/ops", "!deploy", "!credential", "!drafts")
	ov.shows("ls -r -s resources/handbook/", "viking://resources/handbook/ops/发布.txt")
	ov.shows("ls viking://resources --offset 1 --limit 1 -f name,count", "sales", "!handbook")
	ov.shows("tree viking://resources", "ops", "deploy.md", "pricing.txt")
	ov.shows("tree viking://resources -L 1", "handbook", "!deploy.md")
	ov.shows("stat "+leave, "leave-policy.md")
	ov.shows("read "+leave, "# Leave", "sixteen weeks")
	ov.shows("read "+leave+" --offset 6 --limit 1", "sixteen weeks", "!Parental", "!Maya")
	ov.shows("read viking://resources/handbook/ops/deploy.md", "zqrollback", "!\x1b", `!\u001b`)
	ov.shows("read viking://~/memories/soul.md", "operator")
	ov.shows("abstract "+leave, "Leave", "!Parental")
	ov.shows("abstract viking://resources/handbook", "files: 3", "ops/")
	ov.shows("overview "+leave, "## Parental", "!sixteen")
	ov.shows("overview viking://resources/handbook/ops", "deploy.md: Deploying")
	ov.shows("find parents", leave, "sixteen weeks", "!pricing")
	ov.shows("find 发布 --after 1d --context-type resource -L 2 --read-content", "周五发布新版本")
	for _, narrowed := range []string{"-u viking://resources/sales", "--before 2020-01-01", "--context-type memory"} {
		ov.shows("find parents "+narrowed, "!"+leave)
	}
	ov.shows("grep -i SIXTEEN -u viking://resources -a 1", leave, "7", "sixteen weeks", "Ask Maya")
	ov.shows("grep e -u viking://resources -x viking://resources/handbook", "twelve", "!handbook")
	ov.shows("glob **/*.txt", "pricing.txt", "发布.txt", "!deploy")
	ov.shows("glob *.md -u viking://resources/handbook -f name,size", "leave-policy.md", "!deploy")

	holds(t, ov.refuses("read viking://resources/nothing.md"), "no such file")
	holds(t, ov.refuses("read viking://resources/handbook"), "folder")
	holds(t, ov.refuses("grep ( -u viking://resources"), "missing closing )")
	holds(t, ov.refuses("add-resource "+dir+"/handbook/credentials.txt"), "secrets")
	holds(t, ov.refuses("add-resource --strict "+dir+"/handbook"), "left out")
	holds(t, ov.refuses("add-resource "+dir+"/pricing.txt --to viking://~/resources/mine"), "nothing was added")
	holds(t, ov.refuses("add-resource "+dir+`/pricing.txt --acl {"acl_mode":"restricted","entries":[]}`), "--acl")
	holds(t, ov.refuses("rm viking://resources/handbook"), "-r")
	holds(t, ov.refuses("rm viking://~/memories/soul.md"), "owner")
	holds(t, ov.refuses("mkdir viking://resources/new"), "standalone")

	holds(t, ov.run(true, "rm", leave), leave)
	holds(t, ov.run(true, "rm", "-r", "viking://resources", "-o", "json"), `"estimated_deleted_count":3`)
	ov.shows("find parents", "!"+leave)

	if _, err := mcp.As(caller, bot.Log)(t.Context(), "store", []byte(`{"text":"Maya deploys on Tuesdays.","name":"deploys"}`)); err != nil {
		t.Fatal(err)
	}
	ov.shows("find Tuesdays", "/memories/entities/deploys.md", "Maya deploys")
	operator.shows("find Tuesdays", "!Maya deploys")
	holds(t, newCLI(t, address, "api_key", key+"x").refuses("ls"), "API key", "!"+key)
	holds(t, bot.Logged(), "!"+key, "!"+token)
}

// The two requests of an upload go to two installations, which share nothing but the database.
func TestRealOVAddsThroughAnyReplicaAndFromAURL(t *testing.T) {
	first := apptest.Start(t, nil, nil)
	key, _ := first.Admit(agent, "chris", identity.Member)
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, "<title>Status</title><p>All systems are zqgreen.</p>")
	}))
	defer page.Close()
	guarded, _ := url.Parse(first.Listen())
	balancer := http.NewServeMux()
	balancer.Handle("/", httputil.NewSingleHostReverseProxy(guarded))
	balancer.Handle("POST /api/v1/resources", apptest.Open(t, first.Path).Guard().Protect(
		ovapi.New(ovapi.Options{Pages: web.New(web.Options{AllowLoopback: true}), Log: slog.New(slog.DiscardHandler)})))
	front := httptest.NewServer(balancer)
	defer front.Close()

	ov, withKey := newCLI(t, front.URL, "api_key", key), strings.Replace(page.URL, "://", "://me:zqpassword@", 1)+"/status?key=zqquery"
	ov.shows("add-resource --wait "+write(t, handbook)+"/handbook", "only you")
	ov.shows("add-resource --wait "+withKey, "status", "!zqpassword", "!zqquery")
	ov.shows("grep -u viking://resources zq|Source", "zqrollback", "zqgreen", "!zqpassword", "!zqquery")
	holds(t, newCLI(t, guarded.String(), "api_key", key).refuses("add-resource "+withKey), "not on the public internet", "!zqpassword", "!zqquery")
	holds(t, first.Logged(), "!zqpassword", "!zqquery")
}
