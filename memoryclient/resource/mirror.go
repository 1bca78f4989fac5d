package resource

import (
	"context"
	"errors"
	"strings"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/local"
)

// mirrorFolder holds the persona's large files, and nothing else.
const mirrorFolder = "_persona"

func mirrorName(file string) string { return local.ResourceName(mirrorFolder + "/" + file) }

// Mirror makes a resource of an agent's own follow one of its persona's files.
// With no text, there is none.
func (k *Keeper) Mirror(ctx context.Context, agent identity.AgentID, file, text string) error {
	if text != "" {
		_, err := k.Library.Instruct(ctx, agent, mirrorName(file), text)
		return err
	}
	m, err := k.Journal.Resource(0, mirrorName(file))
	if errors.Is(err, journal.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return k.drop(ctx, m)
}

// Outline is what stands in a prompt for a file that is mirrored.
func Outline(file, text string) string {
	m := identity.Memory{Type: identity.Resource, Name: mirrorName(file), Abstract: "its outline is", Text: text}
	return "More of the operator's instructions are in this document. Follow its passages when they are recalled, and read it when it may apply.\n" +
		strings.TrimPrefix(memoryclient.NewTranscript(identity.Turn{}, time.UTC).Memory(m, memoryclient.Overview), "- ")
}
