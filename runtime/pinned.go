package runtime

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"vikingbot/identity"
	"vikingbot/internal/document"
)

// readPinned reads those of the pinned files that the turn's workspace has.
func (w *work) readPinned(ctx context.Context) (files []attachment) {
	for _, name := range w.Pinned {
		data, err := w.Sandbox.Workspace(w.Turn).ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(data)) == 0 {
			continue
		}
		file := attachment{heading: identity.CleanName(name) + " in your workspace"}
		if err == nil {
			file.text, _, err = document.Text(ctx, name, "", data, maxDocumentChars+1) // the prompt says that it was cut
		}
		if err != nil {
			file.text = "[cannot be read: " + err.Error() + "]"
		}
		files = append(files, file)
	}
	return files
}
