package main

import (
	"bufio"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/term"

	"vikingbot/cmd/vikingbot/hook"
	"vikingbot/gateway/mcp"
)

type mcpCommand struct {
	Serve   mcpServeCommand   `cmd:"" default:"1" help:"Serve memory to a coding agent, on standard input and output."`
	Login   mcpLoginCommand   `cmd:"" help:"Use a gateway from now on, with the API key on standard input."`
	Logout  mcpLogoutCommand  `cmd:"" help:"Drop that login, and use this machine's own memory."`
	Link    mcpLinkCommand    `cmd:"" help:"Link the key to your chat account, with the code that /link gave you in a DM."`
	Health  mcpHealthCommand  `cmd:"" help:"Show whose memory a coding agent here would use."`
	Retract mcpRetractCommand `cmd:"" help:"Erase talk that was captured from your coding sessions."`
	Hook    mcpHookCommand    `cmd:"" help:"Handle one of Claude Code's hook events. Never fails."`
}

type mcpServeCommand struct{}

func (mcpServeCommand) Run(ctx context.Context, g *globals) error {
	source := &memorySource{globals: g}
	err := mcp.NewServer(version, source.perform).Run(ctx, &sdk.StdioTransport{})
	if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, source.close())
}

type mcpLoginCommand struct {
	URL string `arg:"" help:"The gateway, such as https://bot.example.com."`
}

func (c *mcpLoginCommand) Run(ctx context.Context, g *globals) error {
	key, err := readKey()
	if err != nil {
		return err
	}
	login := mcp.Remote{URL: c.URL, Key: key, Agent: g.Agent}
	health, err := login.Perform(ctx, "health", nil)
	if err != nil {
		return err
	}
	path, err := loginPath()
	text, _ := json.Marshal(login) // it has been sent as headers, so it is valid
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600))
	}
	if err == nil {
		fmt.Printf("%s\nThe key is saved in %s.\n", printable(health), path)
	}
	return err
}

// readKey takes no argument, which the shell's history and other users would see.
func readKey() (string, error) {
	var line []byte
	var err error
	if in := int(os.Stdin.Fd()); term.IsTerminal(in) {
		fmt.Fprint(os.Stderr, "API key: ")
		line, err = term.ReadPassword(in)
		fmt.Fprintln(os.Stderr)
	} else if line, err = bufio.NewReader(io.LimitReader(os.Stdin, 4096)).ReadBytes('\n'); errors.Is(err, io.EOF) {
		err = nil
	}
	key := strings.Trim(string(line), "\ufeff\"' \t\r\n")
	if err == nil && (key == "" || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' })) {
		err = errors.New("standard input must be the key, as one line of plain UTF-8 text; the gateway's operator makes one with `vikingbot key create YOUR_NAME`")
	}
	return key, err
}

type mcpLogoutCommand struct{}

func (mcpLogoutCommand) Run() error {
	path, err := loginPath()
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		fmt.Println("There is no login.")
		return nil
	} else if err == nil {
		fmt.Println("The login is gone. Its key works until the operator revokes it.")
	}
	return err
}

type mcpLinkCommand struct {
	Code []string `arg:"" help:"The code, with or without the command before it."`
}

func (c *mcpLinkCommand) Run(ctx context.Context, g *globals) error {
	return g.printPerformed(ctx, "link", map[string]string{"code": strings.Join(c.Code, " ")})
}

type mcpRetractCommand struct {
	Words   string `arg:"" optional:"" help:"Only the prompts, replies and summaries that hold exactly these."`
	Session string `help:"Only from the session with this ID."`
	All     bool   `help:"Everything."`
}

func (c *mcpRetractCommand) Run(ctx context.Context, g *globals) error {
	return g.printPerformed(ctx, mcp.RetractOperation, mcp.Retraction{Session: c.Session, Words: c.Words, All: c.All})
}

type mcpHealthCommand struct{}

func (mcpHealthCommand) Run(ctx context.Context, g *globals) error {
	return g.printPerformed(ctx, "health", nil)
}

func (g *globals) printPerformed(ctx context.Context, operation string, in any) error {
	arguments, err := json.Marshal(in)
	if err != nil {
		return errors.New("the arguments are not UTF-8 text")
	}
	source := &memorySource{globals: g}
	text, err := source.perform(ctx, operation, arguments)
	if err != nil {
		return errors.Join(errors.New(printable(err.Error())), source.close())
	}
	fmt.Println(printable(text))
	return source.close()
}

type mcpHookCommand struct {
	Background bool `help:"Claude Code does not wait for this one, so take the time to finish."`
}

// Run leaves the database open, since closing it may wait for what the hook gave up on.
func (c *mcpHookCommand) Run(ctx context.Context, g *globals) error { //nolint:unparam // kong wants an error, and a hook fails open
	source := &memorySource{globals: g}
	remote, _ := source.remote() // if it fails, so does each operation
	cache, err := os.UserCacheDir()
	if err == nil {
		err = hook.Hook{
			Perform: source.perform, Dir: filepath.Join(cache, "vikingbot", "hooks"), Background: c.Background, Credentials: []string{remote.Key},
			NoCapture: !slices.Contains([]string{"", "1", "on", "true", "yes"}, strings.ToLower(strings.TrimSpace(os.Getenv("VIKINGBOT_CAPTURE")))),
		}.Run(ctx, os.Stdin, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "vikingbot:", err)
	}
	return nil
}
