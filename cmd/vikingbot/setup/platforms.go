package setup

import (
	"embed"
	"strings"

	"vikingbot/deploy"
)

//go:embed checklists
var checklists embed.FS

// A platform is one that can be chosen, with the keys that it cannot do without.
type platform struct {
	option
	questions []question
	// then is what is left to do once the gateway runs.
	then string
}

// A question fills one key of a channel.
type question struct {
	key, prompt string
	// guess, if set, suggests an answer from those so far.
	guess    func(object) string
	optional bool
}

var platforms = []platform{
	{option{"slack", "Slack"}, []question{
		{key: "app_token", prompt: "App-level token, xapp-..."}, {key: "bot_token", prompt: "Bot token, xoxb-..."},
	}, "Type /invite @viking in each channel that it should hear."},
	{option{"discord", "Discord"}, []question{{key: "token", prompt: "Bot token"}}, "Mention it once in each channel that it should hear."},
	{option{"telegram", "Telegram"}, []question{{key: "token", prompt: "Bot token"}}, "Add it to a group, as an admin if you can."},
	{option{"feishu", "Feishu or Lark"}, []question{
		{key: "domain", prompt: "Service, feishu or lark", guess: func(object) string { return "feishu" }, optional: true},
		{key: "app_id", prompt: "App ID"}, {key: "app_secret", prompt: "App secret"},
	}, "Finish step 4 of the checklist, and add it to a group."},
	{option{"email", "a mailbox, over IMAP and SMTP"}, []question{
		{key: "imap_username", prompt: "The mailbox's address"}, {key: "imap_password", prompt: "App password"},
		{key: "imap_host", prompt: "IMAP server", guess: mailHost("imap")}, {key: "smtp_host", prompt: "SMTP server", guess: mailHost("smtp")},
		{key: "authserv_id", prompt: "The server's name in Authentication-Results headers (none for a well-known provider)", optional: true},
	}, "Write to it. Mail from before its first start is not read."},
	{option{none, "only the terminal and HTTP, for now"}, nil, ""},
}

func mailHost(service string) func(object) string {
	return func(channel object) string {
		if _, domain, ok := strings.Cut(channel.text("imap_username"), "@"); ok {
			return service + "." + domain
		}
		return ""
	}
}

func (p platform) checklist() string {
	steps, _ := checklists.ReadFile("checklists/" + p.name + ".txt") // none has none
	if p.name == "slack" {
		return deploy.SlackManifest + "\n" + string(steps)
	}
	return string(steps)
}
