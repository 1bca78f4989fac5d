package openviking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"vikingbot/configs"
	"vikingbot/internal/lazy"
)

var name = lazy.Regexp(`^[\w@-][\w.@-]{0,200}$`)

// An Identity is a server, and whom it takes a caller for.
type Identity struct {
	Version  string `json:"version"`
	AuthMode string `json:"auth_mode"`
	// These are empty for a caller whom it does not know.
	Account string `json:"account_id"`
	User    string `json:"user_id"`
	Role    string `json:"role"`
}

// Open reports whether the server lets everyone do everything.
func (id Identity) Open() bool { return id.AuthMode == "dev" }

// Home is the URI of the user's own files, with its final slash.
func (id Identity) Home() string { return "viking://user/" + id.User + "/" }

// Health asks the server who it is, and who the caller.
func (c *Client) Health(ctx context.Context) (id Identity, err error) {
	if err := c.send(ctx, http.MethodGet, "/health", nil, &id); err != nil {
		return Identity{}, err
	}
	for _, word := range []string{id.AuthMode, cmp.Or(id.Account, "-"), cmp.Or(id.User, "-"), cmp.Or(id.Role, "-")} {
		if !name().MatchString(word) {
			return Identity{}, errNonsense
		}
	}
	id.Version = name().FindString(id.Version)
	return id, nil
}

// Errors in the credentials that a server does not itself refuse.
var (
	ErrNoUser  = errors.New("the OpenViking server wants a user's key")
	ErrRootKey = errors.New("the OpenViking server's root key can reach no data; a user's key is needed")
	ErrShared  = errors.New("another of the bot's accounts has a key of the same OpenViking account, so neither uses the server")
)

// Unauthorized reports whether a server has answered, and takes the caller for none of its users.
func Unauthorized(err error) bool {
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && (refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden) || errors.Is(err, ErrNoUser) || errors.Is(err, ErrRootKey)
}

// KeepApart has two accounts' clients both fail with ErrShared if their keys
// are of one account on a server, whose resources they would share. Call it
// before either is used.
func KeepApart(a, b *Client) {
	// With one key, the settings name the account, and have been checked.
	if a.url == b.url && a.header.Get(KeyHeader) != b.header.Get(KeyHeader) {
		a.rivals, b.rivals = append(a.rivals, b), append(b.rivals, a)
	}
}

// Identify asks the server which user the caller is.
func (c *Client) Identify(ctx context.Context) (Identity, error) {
	c.known.Store(nil)
	c.cleared.Store(nil)
	return c.Self(ctx)
}

// Self is Identify, asked only until the server has answered.
func (c *Client) Self(ctx context.Context) (Identity, error) {
	if id := c.cleared.Load(); id != nil {
		return *id, nil
	}
	id, err := c.user(ctx)
	if err != nil {
		return id, err
	}
	for _, rival := range c.rivals {
		if other, err := rival.user(ctx); err != nil && !Unauthorized(err) {
			return id, err
		} else if err == nil && other.Account == id.Account {
			return id, fmt.Errorf("%w (%s)", ErrShared, id.Account)
		}
	}
	c.cleared.Store(&id)
	return id, nil
}

// user is whom the server takes the client for, whatever its rivals are.
func (c *Client) user(ctx context.Context) (Identity, error) {
	if id := c.known.Load(); id != nil {
		return *id, nil
	}
	id, err := c.Health(ctx)
	switch {
	case err != nil:
		return id, err
	case id.Open():
		id.Account, id.User = cmp.Or(c.header.Get(AccountHeader), configs.Default), cmp.Or(c.header.Get(UserHeader), configs.Default)
	case id.Account == "" || id.User == "":
		return id, ErrNoUser
	case id.Role == "root" && id.AuthMode != "trusted":
		return id, ErrRootKey
	}
	c.known.Store(&id)
	return id, nil
}
