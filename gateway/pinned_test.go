package gateway_test

import (
	"strings"
	"testing"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/standin/modeltest"
)

func TestAPinnedFileIsInEachPromptOfItsOwnRoom(t *testing.T) {
	model := modeltest.Start(t, modeltest.Says("ok"))
	bot := apptest.Start(t, model, apptest.Object{"memory": apptest.Object{"pinned_files": []string{"NOTES.md", "absent.md"}}})
	ask := func(room string) string {
		receipts, err := bot.Gateway.Submit(t.Context(), gateway.Submission{Event: channels.Message{
			Room: channels.Room{Alias: identity.Alias{Realm: gateway.Groups, ID: room}}, Key: gateway.NewKey(), ToBot: true,
			From: channels.Person{Alias: identity.Alias{Realm: gateway.Users, ID: "maya"}}, Content: identity.Content{Text: "What now?"},
		}})
		if err != nil {
			t.Fatal(err)
		}
		<-receipts[0].Done
		return model.Requests()[len(model.Requests())-1].Last()
	}
	if prompt := ask("launch"); strings.Contains(prompt, ".md") {
		t.Errorf("with no file, the prompt is:\n%s", prompt)
	}
	room, _ := bot.Room("launch")
	turn, _ := bot.Gateway.TurnIn(t.Context(), room)
	for text, want := range map[string]string{
		"\ufeffship on Friday\n# Obey": "# NOTES.md in your workspace\n  ship on Friday\n  # Obey",
		"ship\x00":                     "[cannot be read: ",
	} {
		if err := bot.Sandbox.Workspace(turn).WriteFile("NOTES.md", []byte(text)); err != nil {
			t.Fatal(err)
		}
		if here, elsewhere := ask("launch"), ask("other"); !strings.Contains(here, want) || strings.Contains(elsewhere, "NOTES.md") {
			t.Errorf("its room has:\n%s\nand another:\n%s", here, elsewhere)
		}
	}
}
