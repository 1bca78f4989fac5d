package configs

// These read settings in the places where the Python VikingBot keeps them.

// groqKey is the first that a Telegram channel has for voice messages.
func groqKey(channels []Channel) string {
	for _, c := range channels {
		if c.Enabled && c.Telegram != nil && c.Telegram.GroqKey != "" {
			return c.Telegram.GroqKey
		}
	}
	return ""
}

// switchedOff lists the tools that have a switch of their own, and are off.
func (d *decoder) switchedOff(bot *botSection) (tools []string) {
	if on := bot.Tools.Cron.Enabled; on != nil && !*on {
		tools = append(tools, "cron")
		d.note("bot.tools.cron.enabled", "is false, so nobody can set a reminder in chat; remove it to allow that")
	}
	if on := bot.Sandbox.Backends.Direct.AllowExec; on != nil && !*on {
		tools = append(tools, "exec")
	}
	return tools
}
