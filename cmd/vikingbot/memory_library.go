package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/identity"
	"vikingbot/memoryclient"
)

type libraryCommands struct {
	Ls     memoryLsCommand     `cmd:"" help:"List a folder of memories and documents."`
	Read   memoryReadCommand   `cmd:"" help:"Print a memory with its evidence, or a document."`
	Search memorySearchCommand `cmd:"" help:"Search the memories and documents."`
	Forget memoryForgetCommand `cmd:"" help:"Delete a memory or a document for good. The messages that it came from remain."`
	Status memoryStatusCommand `cmd:"" help:"Show what waits to be distilled, and what was set aside."`
	Distil memoryDistilCommand `cmd:"" aliases:"distill" help:"Distil all that waits, now. A running gateway shares the work."`
}

// A viewpoint is the flag that says whose view of memory is taken.
type viewpoint struct {
	Room string `help:"See only what a turn in this room may. Default: everything."`
}

// A browsing is memory as it is seen from a viewpoint.
type browsing struct {
	*app.App
	turn, operator identity.Turn
	tree           memoryclient.Tree
	transcript     *memoryclient.Transcript
}

func (v viewpoint) browse(ctx context.Context, g *globals, use func(browsing) error) error {
	return g.with(ctx, func(a *app.App) error {
		listings, err := a.Journal.Rooms("")
		if err != nil {
			return err
		}
		// The operator is in no DM, so each room goes by a name that tells it apart.
		rooms := make([]identity.Room, len(listings))
		for i, room := range listings {
			rooms[i] = identity.Room{ID: room.ID, Name: cmp.Or(room.Name, room.Alias.ID)}
		}
		b := browsing{App: a, operator: identity.OperatorTurn(a.Agent.ID, rooms)}
		if b.turn = b.operator; v.Room != "" {
			room, err := a.Room(v.Room)
			if err == nil {
				b.turn, err = a.Gateway.TurnIn(ctx, room)
			}
			if err != nil {
				return err
			}
		}
		if b.tree, err = a.Agent.Library.Tree(ctx, b.turn); err != nil {
			return err
		}
		b.transcript = memoryclient.NewTranscript(b.turn, a.Config.Location)
		return use(b)
	})
}

func (b browsing) file(uri string) (memoryclient.File, error) {
	if file, ok := b.tree.File(uri); ok {
		return file, nil
	} else if len(b.tree.Under(uri)) > 0 {
		return file, fmt.Errorf("%s is a folder; `vikingbot memory ls` lists it", b.tree.Resolve(uri))
	}
	return memoryclient.File{}, fmt.Errorf("there is no file %q; `vikingbot memory ls -r` lists them", uri)
}

// A foundFile is a memory, a document or a folder, as it is listed.
type foundFile struct {
	URI      string  `json:"uri"`
	Abstract string  `json:"abstract"`
	Passage  string  `json:"passage,omitempty"`
	Score    float64 `json:"score,omitempty"`
}

type memoryLsCommand struct {
	listing
	viewpoint
	Recursive bool   `short:"r" help:"List every file below it."`
	URI       string `arg:"" optional:"" help:"Such as viking://~/memories. Default: the top."`
}

func (c *memoryLsCommand) Run(ctx context.Context, g *globals) error {
	return c.browse(ctx, g, func(b browsing) error {
		entries := b.tree.List(c.URI, c.Recursive)
		if len(entries) == 0 {
			return fmt.Errorf("there is nothing in %q", b.tree.Resolve(c.URI))
		}
		var files []foundFile
		for _, entry := range entries {
			files = append(files, foundFile{URI: entry.URI, Abstract: entry.Abstract()})
		}
		if c.JSON {
			return printJSON(files)
		}
		for _, f := range files {
			fmt.Println(printable(f.URI + "  " + f.Abstract))
		}
		return nil
	})
}

type memoryReadCommand struct {
	viewpoint
	Layer string `short:"l" default:"L2" help:"L0 or abstract (one line), L1 or overview, L2 or full (with evidence and history)."`
	URI   string `arg:""`
}

func (c *memoryReadCommand) Run(ctx context.Context, g *globals) error {
	layer, ok := map[string]memoryclient.Layer{
		"0": memoryclient.Abstract, "abstract": memoryclient.Abstract, "1": memoryclient.Overview, "overview": memoryclient.Overview,
		"2": memoryclient.Full, "full": memoryclient.Full,
	}[strings.TrimPrefix(strings.ToLower(c.Layer), "l")]
	if !ok {
		return errors.New("--layer must be L0, L1 or L2")
	}
	return c.browse(ctx, g, func(b browsing) error {
		file, err := b.file(c.URI)
		if err != nil {
			return err
		}
		reading, err := memoryclient.Read(ctx, b.Agent.Library, b.transcript, file, layer)
		if err == nil {
			fmt.Println(printable(reading.Text))
		}
		return err
	})
}

type memorySearchCommand struct {
	listing
	viewpoint
	Limit uint16   `short:"n" default:"10" help:"The most matches to print."`
	Words []string `arg:""`
}

func (c *memorySearchCommand) Run(ctx context.Context, g *globals) error {
	return c.browse(ctx, g, func(b browsing) error {
		matches, err := b.Agent.Library.Find(ctx, b.turn, strings.Join(c.Words, " "), int(c.Limit))
		if err == nil && c.JSON {
			files := []foundFile{}
			for _, m := range matches {
				files = append(files, foundFile{memoryclient.Address(m.Memory), m.Abstract, m.Passage, m.Score})
			}
			return printJSON(files)
		} else if err == nil && len(matches) == 0 {
			fmt.Println("No memory or document matches. `vikingbot recall` searches the messages too.")
		}
		for _, match := range matches {
			text := b.transcript.Memory(match.Memory, memoryclient.Abstract)
			if match.Passage != "" {
				text = "  " + memoryclient.Indent(match.Passage)
			}
			fmt.Println(printable(memoryclient.Address(match.Memory) + "\n" + text))
		}
		return err
	})
}

type memoryForgetCommand struct {
	viewpoint
	URI string `arg:"" help:"A file, or one line of a profile as profile.md#NAME."`
}

func (c *memoryForgetCommand) Run(ctx context.Context, g *globals) error {
	return c.browse(ctx, g, func(b browsing) error {
		file, err := b.file(c.URI)
		for _, m := range file.Memories {
			if m.ID == 0 {
				return fmt.Errorf("%s comes from the files in %s; change it there", file.URI, b.Config.PersonaDir())
			} else if err := b.Agent.Library.Forget(ctx, b.operator, m); err != nil {
				return err
			}
			fmt.Println(printable("Forgot " + strings.TrimPrefix(b.transcript.Memory(m, memoryclient.Abstract), "- ")))
		}
		return err
	})
}
