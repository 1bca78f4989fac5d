package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

type peopleCommands struct {
	People peopleCommand `cmd:"" help:"List people with their IDs."`
	About  aboutCommand  `cmd:"" help:"Show what is held about a person."`
	Export exportCommand `cmd:"" help:"Print a person's messages and memories as JSON Lines."`
	Optout optOutCommand `cmd:"" help:"Stop storing a person's messages."`
	Optin  optInCommand  `cmd:"" help:"Store a person's messages again."`
	Erase  eraseCommand  `cmd:"" help:"Erase a person and all that was derived from their words."`
	Link   linkCommand   `cmd:"" help:"Join IDs into one person, who reads the DMs of all."`
	Unlink unlinkCommand `cmd:"" help:"Part a person's IDs."`
}

type peopleCommand struct {
	listing
	Name string `arg:"" optional:"" help:"Part of a name or an ID."`
}

func (c *peopleCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		type entry struct {
			Name     string `json:"name"`
			ID       string `json:"id"`
			Linked   int    `json:"linked_ids"`
			OptedOut bool   `json:"opted_out"`
		}
		known, err := a.Journal.Acquaintances()
		if err != nil {
			return err
		}
		var entries []entry
		var rows [][]any
		part := identity.FoldName(c.Name)
		for _, p := range known {
			if e := (entry{p.Name, p.Alias.String(), p.Linked, p.OptedOut}); part == "" || strings.Contains(identity.FoldName(e.Name+e.ID), part) {
				entries, rows = append(entries, e), append(rows, []any{e.Name, e.ID, e.Linked, e.OptedOut})
			}
		}
		return list(c.listing, entries, "Nobody is found.", "NAME\tID\tLINKED IDS\tOPTED OUT", rows)
	})
}

// personArguments name one person.
type personArguments struct {
	IDs []string `arg:"" name:"id" help:"Their IDs, such as telegram:12345; linked ones are included. import:SPEAKER_ID is that speaker in every imported JSON Lines room."`
}

// withPerson opens the installation and finds the person. With unseen, an ID
// that nobody has yet is taken too.
func (c personArguments) withPerson(ctx context.Context, g *globals, unseen bool, use func(*app.App, journal.Person) error) error {
	return g.with(ctx, func(a *app.App) error {
		var all journal.Person
		var typed []identity.Alias
		for _, id := range c.IDs {
			alias, ok := identity.ParseAlias(strings.TrimSpace(id))
			named, err := a.Journal.Named(alias)
			if err != nil {
				return err
			} else if !ok || len(named) == 0 && !unseen {
				return fmt.Errorf("nobody is known as %q; `vikingbot memory people` lists the IDs", id)
			} else if len(named) == 0 {
				fmt.Printf("Nobody is known as %q yet.\n", id)
			}
			for _, p := range named {
				if !slices.Contains(all.Peers, p.ID) {
					person, err := a.Journal.Person(p.ID)
					if err != nil {
						return err
					}
					all.Peers, all.Aliases = append(all.Peers, person.Peers...), append(all.Aliases, person.Aliases...)
				}
			}
			typed = append(typed, alias)
		}
		for _, alias := range typed {
			if !slices.Contains(all.Aliases, alias) {
				all.Aliases = append(all.Aliases, alias)
			}
		}
		return use(a, all)
	})
}

// change makes a change to the person, and then prints done.
func (c personArguments) change(ctx context.Context, g *globals, unseen bool, done string, change func(*journal.Tx, journal.Person) error) error {
	return c.withPerson(ctx, g, unseen, func(a *app.App, person journal.Person) error {
		err := a.Journal.Write(ctx, func(tx *journal.Tx) error { return change(tx, person) })
		if err == nil {
			fmt.Println(done)
		}
		return err
	})
}

func anyMemory(identity.Memory) bool { return true }

type aboutCommand struct{ personArguments }

func (c *aboutCommand) Run(ctx context.Context, g *globals) error {
	return c.withPerson(ctx, g, false, func(a *app.App, person journal.Person) error {
		held, err := a.Gateway.Holding(person, anyMemory)
		if err != nil {
			return err
		}
		summary, err := held.Summary()
		fmt.Println(printable(summary))
		return err
	})
}

type exportCommand struct{ personArguments }

func (c *exportCommand) Run(ctx context.Context, g *globals) error {
	return c.withPerson(ctx, g, false, func(a *app.App, person journal.Person) error {
		held, err := a.Gateway.Holding(person, anyMemory)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(os.Stdout)
		return errors.Join(held.Export(out), out.Flush())
	})
}

type optOutCommand struct{ personArguments }

func (c *optOutCommand) Run(ctx context.Context, g *globals) error {
	return c.change(ctx, g, true, "Their messages are no longer stored. `vikingbot memory erase` removes those that are.",
		func(tx *journal.Tx, p journal.Person) error { return tx.OptOut(p.Aliases, true, tx.Now) })
}

type optInCommand struct{ personArguments }

func (c *optInCommand) Run(ctx context.Context, g *globals) error {
	return c.change(ctx, g, true, "What they say from now on is stored.",
		func(tx *journal.Tx, p journal.Person) error { return tx.OptOut(p.Aliases, false, tx.Now) })
}

type linkCommand struct{ personArguments }

func (c *linkCommand) Run(ctx context.Context, g *globals) error {
	return c.change(ctx, g, false, "They are one person now.", func(tx *journal.Tx, p journal.Person) (err error) {
		if len(p.Peers) < 2 {
			return errors.New("give at least two IDs")
		}
		for _, other := range p.Peers[1:] {
			err = errors.Join(err, tx.Link(p.Peers[0], other))
		}
		return err
	})
}

type unlinkCommand struct{ personArguments }

func (c *unlinkCommand) Run(ctx context.Context, g *globals) error {
	return c.change(ctx, g, false, "Each ID stands alone.", func(tx *journal.Tx, p journal.Person) error {
		_, err := tx.Unlink(p)
		return err
	})
}

type eraseCommand struct {
	personArguments

	Yes bool `help:"Do it. Without this, only list the IDs that it would cover."`
}

func (c *eraseCommand) Run(ctx context.Context, g *globals) error {
	return c.withPerson(ctx, g, false, func(a *app.App, person journal.Person) error {
		if !c.Yes {
			return fmt.Errorf("nothing is erased yet; add --yes to erase %q for good", person.Aliases)
		}
		if err := a.Gateway.Erase(ctx, person); err != nil {
			return err
		}
		err := awaitErasures(ctx, a)
		if err != nil {
			return fmt.Errorf("the erasure is stored but not finished; the gateway goes on with it: %w", err)
		}
		if err := eraseOnServer(ctx, a); err != nil {
			return err
		}
		fmt.Println("Erased. Backups and the platforms' own copies are not.")
		return nil
	})
}

// awaitErasures leaves them to a running gateway, which knows what its turns hold.
func awaitErasures(ctx context.Context, a *app.App) error {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		open, err := a.Journal.Petitions()
		if err != nil || !slices.ContainsFunc(open, func(p journal.Petition) bool { return p.Kind == journal.Erase }) {
			return err
		}
		if running, err := a.Attended(ctx); err != nil {
			return err
		} else if !running {
			return a.Gateway.Fulfil(ctx)
		}
	}
	return ctx.Err()
}
