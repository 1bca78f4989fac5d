package tools

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"path"
	"strings"

	"vikingbot/identity"
	"vikingbot/sandbox"
)

// The names of the tools that some turns go without.
const (
	MessageName = "message"
	CronName    = "cron"
	SpawnName   = "spawn"
)

const maxFilesPerMessage = 5

// Message returns the tool that posts in the turn's own conversation, and nowhere else.
func Message(box *sandbox.Sandbox) Tool {
	return New(MessageName, "Post here now, ahead of your reply, with files from the workspace.", Acts,
		`{"content":{"type":"string"},"files":{"type":"array","items":{"type":"string"}}}`,
		func(ctx context.Context, turn identity.Turn, call Call, in struct {
			Content string
			Files   []string
		}) (Result, error) {
			if in.Content = strings.TrimSpace(in.Content); in.Content == "" && len(in.Files) == 0 || len(in.Files) > maxFilesPerMessage {
				return Result{}, fmt.Errorf("give some content, or up to %d files", maxFilesPerMessage)
			}
			files := make([]identity.File, len(in.Files))
			for i, name := range in.Files {
				data, err := box.Workspace(turn).ReadFile(name)
				if err != nil {
					return Result{}, err
				}
				files[i] = identity.File{Name: path.Base(name), Type: mime.TypeByExtension(path.Ext(name)), Data: data}
			}
			return Result{Text: "Posted."}, call.Desk.Post(ctx, in.Content, files)
		})
}

// Spawn returns the tool that has a task done in the background.
func Spawn() Tool {
	return New(SpawnName, "Have a long task done in the background and reported here. It sees only the task.", Acts, `{"task":{"type":"string"}}`,
		func(ctx context.Context, _ identity.Turn, call Call, in struct{ Task string }) (Result, error) {
			if strings.TrimSpace(in.Task) == "" {
				return Result{}, errors.New(`"task" is empty`)
			}
			return Result{Text: "Started. Its result will be posted here."}, call.Desk.Spawn(ctx, in.Task)
		}, "task")
}

// Commit returns the tool that has a room's latest talk distilled without delay.
// What is remembered still comes from the messages, and not from the caller.
func Commit(request func(ctx context.Context, upTo identity.MessageID) error) Tool {
	return New("openviking_memory_commit", "Commit what was just said to long-term memory, when asked to remember it.", Acts, `{}`,
		func(ctx context.Context, _ identity.Turn, call Call, _ struct{}) (Result, error) {
			if request(ctx, call.Question) != nil {
				return Result{}, errors.New("memory cannot be changed just now")
			}
			return Result{Text: "It is being remembered."}, nil
		})
}
