package configs

// A document is the file's shape; decoder explains the tags. Its blank fields
// are the Python VikingBot's keys that have no effect here, with their defaults.
type document struct {
	Storage struct {
		Workspace string `conf:"workspace"`
	} `conf:"storage,open"`
	Server    *node      `conf:"server"`
	VLM       *node      `conf:"vlm"`
	Embedding *node      `conf:"embedding"`
	Bot       botSection `conf:"bot"`

	_ unused `conf:"accounts agents channels gateway admins teams budget timezone transcription,refused=belongs under bot"`
}

type unused struct{}

type botSection struct {
	Name          string              `conf:"name"`
	Layout        string              `conf:"layout,oneof=business_lines personal_assistants"`
	_             unused              `conf:"accounts,ignored"` // read by tenants
	Mode          Mode                `conf:"mode,oneof=normal readonly debug"`
	Agents        agentsSection       `conf:"agents"`
	Transcription Transcription       `conf:"transcription"`
	Channels      []*node             `conf:"channels"`
	Admins        []string            `conf:"admins"`
	Teams         map[string][]string `conf:"teams"`
	Timezone      string              `conf:"timezone"`
	Gateway       struct {
		Gateway
		_ unused `conf:"api_key,lacking"`
	} `conf:"gateway"`
	Budget   Budget        `conf:"budget"`
	Engage   engageSection `conf:"engage"`
	Memory   Memory        `conf:"memory"`
	Database struct {
		URL string `conf:"url"`
	} `conf:"database"`
	Redis struct {
		URL string `conf:"url"`
	} `conf:"redis"`
	Tools     toolsSection     `conf:"tools"`
	Sandbox   sandboxSection   `conf:"sandbox"`
	Skills    []string         `conf:"skills"`
	Heartbeat heartbeatSection `conf:"heartbeat"`
	OVServer  ovServerSection  `conf:"ov_server"`
	Providers struct {
		Groq struct {
			APIKey string `conf:"api_key"`
			_      unused `conf:"api_base extra_headers,lacking"`
		} `conf:"groq"`
		_ struct {
			_ unused `conf:"api_key api_base extra_headers,lacking"`
		} `conf:"aihubmix anthropic dashscope deepseek gemini minimax moonshot openai openrouter vllm volcengine zhipu"`
	} `conf:"providers"`

	telemetrySections
	_ struct {
		_ unused `conf:"discovery_limit,lacking=8"`
		_ unused `conf:"score_threshold,lacking=0.35"`
		_ unused `conf:"discovery_timeout_seconds,lacking=2"`
		_ unused `conf:"max_files max_file_bytes max_total_bytes cache_idle_ttl_seconds cache_max_entries cache_max_bytes,ignored"`
	} `conf:"remote_skills"`
	_ unused `conf:"hooks,lacking=vikingbot.hooks.builtins.openviking_hooks.hooks"`
	_ unused `conf:"compile,ignored"`
	_ unused `conf:"use_local_memory,lacking=false"`
	_ unused `conf:"storage_workspace inherits_root_vlm_state,ignored"`
}

type agentsSection struct {
	modelSection
	MaxToolIterations int    `conf:"max_tool_iterations"`
	Subagents         bool   `conf:"subagent_enabled"`
	MemoryWindow      int    `conf:"memory_window"`
	ImageModel        string `conf:"gen_image_model"`

	_ unused `conf:"thinking session_context_enabled,lacking=true"`
	_ unused `conf:"subagent_max_concurrency,lacking=8"`
	_ unused `conf:"failback_request_count,lacking=50"`
	_ unused `conf:"session_context_token_budget,lacking=3000"`
	_ unused `conf:"commit_token_threshold,lacking=200000"`
	_ unused `conf:"commit_keep_recent_turn_count,lacking=3"`
	_ unused `conf:"commit_retained_message_token_budget,lacking=6000"`
	_ unused `conf:"commit_min_raw_tail_steps,lacking=1"`
	_ unused `conf:"commit_keep_recent_count,ignored"`
}

// everyChannel holds the keys that any channel may have, beside those of Channel.
type everyChannel struct {
	_ unused `conf:"memory_peer memory_user,lacking"`
}

// apiChannel holds the further keys of the HTTP API's two types.
type apiChannel struct {
	_ unused `conf:"api_key profile_user_list,lacking"`
	_ unused `conf:"need_mention,lacking=false"`
	_ unused `conf:"max_concurrent_requests,lacking=100"`
}
