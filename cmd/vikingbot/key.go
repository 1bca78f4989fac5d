package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/gateway"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

type keyCommand struct {
	Create keyCreateCommand `cmd:"" help:"Make a key in the account of --agent, and print it, once."`
	List   keyListCommand   `cmd:"" default:"withargs" help:"List the account's keys."`
	Revoke keyRevokeCommand `cmd:"" help:"Stop a key, at once."`
}

type keyCreateCommand struct {
	Peer string `arg:"" help:"Who holds it. Keys with one peer are the same caller, so one can replace another."`
	Role string `enum:"guest,member,admin" default:"member" help:"guest reads only public documents; admin also opens the console."`
}

func (c *keyCreateCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		key := journal.Key{Peer: strings.ToLower(c.Peer)}
		for key.Role.String() != c.Role {
			key.Role++
		}
		if g.Agent != "" && g.Agent != a.Config.Account {
			key.Agent = a.Agent.ID
		}
		secret, key, err := access.CreateKey(ctx, a.Journal, key)
		if err != nil {
			return err
		}
		fmt.Println(secret)
		fmt.Fprintf(os.Stderr, "This is the %s key of %s, for %s. It is not shown again.\n", key.Role, key.Peer, keyScope(key))
		if _, err := a.Journal.Peer(identity.Alias{Realm: gateway.Keys, ID: key.Peer}); err == nil {
			fmt.Fprintf(os.Stderr, "%s has called before, and this key reads their sessions and linked accounts.\n", key.Peer)
		}
		return nil
	})
}

func keyScope(k journal.Key) string {
	if k.Agent == "" {
		return string(k.Account) + "/*"
	}
	return string(k.Account) + "/" + string(k.Agent)
}

type keyListCommand struct {
	listing
}

func (c *keyListCommand) Run(ctx context.Context, g *globals) error {
	type listed struct {
		ID      string    `json:"id"`
		Peer    string    `json:"peer"`
		Role    string    `json:"role"`
		Agents  string    `json:"agents"`
		Created time.Time `json:"created"`
	}
	return g.with(ctx, func(a *app.App) error {
		keys, err := a.Journal.Keys()
		if err != nil {
			return err
		}
		var all []listed
		var rows [][]any
		for _, k := range keys {
			all = append(all, listed{k.ID, k.Peer, k.Role.String(), keyScope(k), k.Created})
			rows = append(rows, []any{k.ID, k.Peer, k.Role, keyScope(k), ago(k.Created)})
		}
		return list(c.listing, all, "The account "+a.Config.Account+" has no keys.", "ID\tPEER\tROLE\tAGENTS\tCREATED", rows)
	})
}

type keyRevokeCommand struct {
	ID string `arg:"" help:"The key's ID, as listed, or the key itself."`
}

func (c *keyRevokeCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		key, err := a.Journal.Key(access.KeyID(c.ID))
		if err != nil {
			return fmt.Errorf("that key: %w; `vikingbot key list` shows the IDs", err)
		}
		if err = a.Journal.Write(ctx, func(tx *journal.Tx) error { return tx.RevokeKey(key.ID) }); err == nil {
			fmt.Printf("Revoked %s, a key of %s for %s.\n", key.ID, key.Peer, keyScope(key))
		}
		return err
	})
}
