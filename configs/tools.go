package configs

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Tools are the settings of the tools that reach outside this machine.
type Tools struct {
	// Search and Image are nil unless they are set up.
	Search *Search
	// Image is an OpenAI-compatible server of APIBase+"/images/generations".
	Image *Credential
	// MCP is in order of name.
	MCP []MCPServer
}

// A Search is a web search service.
type Search struct {
	Engine SearchEngine
	// URL is where queries go.
	URL    string
	APIKey string
	// MaxResults is how many results the model gets unless it names a number.
	MaxResults int
}

// A SearchEngine is the protocol that a search service speaks.
type SearchEngine string

// The search engines.
const (
	Brave   SearchEngine = "Brave"
	Tavily  SearchEngine = "Tavily"
	SearXNG SearchEngine = "SearXNG"
)

// MaxSearchResults is the most that Brave and Tavily return.
const MaxSearchResults = 20

// An MCPServer offers tools by the Model Context Protocol.
type MCPServer struct {
	Name      string
	Transport MCPTransport
	// Command, Args and Env are for Stdio; URL and Headers for the others.
	Command string
	Args    []string
	Env     map[string]string
	URL     string
	Headers map[string]string
	// Timeout bounds one call.
	Timeout time.Duration
	// Enabled names the tools to offer, in full or by their start and a "*".
	Enabled []string
}

// An MCPTransport is how an MCP server is reached.
type MCPTransport string

// The transports.
const (
	Stdio          MCPTransport = "stdio"
	SSE            MCPTransport = "sse"
	StreamableHTTP MCPTransport = "streamableHttp"
)

type toolsSection struct {
	Exec execSection `conf:"exec"`
	Cron struct {
		Enabled *bool `conf:"enabled"`
	} `conf:"cron"`
	policySection
	Web struct {
		Search searchSection `conf:"search"`
	} `conf:"web"`
	Image endpoint              `conf:"image"`
	MCP   map[string]mcpSection `conf:"mcp_servers"`
}

type searchSection struct {
	BraveKey   string `conf:"api_key"`
	TavilyKey  string `conf:"tavily_api_key"`
	SearXNG    string `conf:"searxng_url,url"`
	MaxResults int    `conf:"max_results"`
}

type mcpSection struct {
	Type    MCPTransport      `conf:"type,oneof=stdio sse streamableHttp http"`
	Command string            `conf:"command"`
	Args    []string          `conf:"args"`
	Env     map[string]string `conf:"env"`
	URL     string            `conf:"url"`
	Headers map[string]string `conf:"headers"`
	Timeout float64           `conf:"tool_timeout"`
	Enabled []string          `conf:"enabled_tools"`
}

func (d *decoder) tools(bot *botSection, c *Config) Tools {
	t := Tools{
		Search: d.search(bot.Tools.Web.Search),
		Image:  d.image(bot.Tools.Image, bot.Agents.ImageModel, c.Model.Credentials),
	}
	for _, name := range slices.Sorted(maps.Keys(bot.Tools.MCP)) {
		t.MCP = append(t.MCP, d.mcpServer(name, bot.Tools.MCP[name]))
	}
	return t
}

func (d *decoder) search(s searchSection) *Search {
	count := cmp.Or(s.MaxResults, 5)
	d.require(count <= MaxSearchResults, "bot.tools.web.search.max_results", "must be from 1 to 20")
	switch {
	case s.SearXNG != "":
		return &Search{SearXNG, strings.TrimSuffix(s.SearXNG, "/search") + "/search", "", count}
	case s.TavilyKey != "":
		return &Search{Tavily, "https://api.tavily.com/search", s.TavilyKey, count}
	case s.BraveKey != "":
		return &Search{Brave, "https://api.search.brave.com/res/v1/web/search", s.BraveKey, count}
	}
	return nil
}

// stockImageModel is what the Python VikingBot writes into every new file.
const stockImageModel = "openai/doubao-seedream-4-5-251128"

// image completes e. Unless e names a server or a key, it borrows those of a
// language model whose server may have the image model too.
func (d *decoder) image(e endpoint, named string, credentials []Credential) *Credential {
	stock, own := e.Model == "" && named == stockImageModel, e.Provider+e.APIBase+e.APIKey != ""
	if e.Model = cmp.Or(e.Model, named); strings.HasPrefix(e.Model, "openai/doubao-") {
		e.Model = strings.TrimPrefix(e.Model, "openai/")
	}
	maker, model := e.route()
	if e.Model == "" || stock && maker != vendorNamed("volcengine") {
		d.require(!own, "bot.tools.image", "needs a model")
		return nil
	}
	lender := slices.IndexFunc(credentials, func(c Credential) bool { return c.APIBase == maker.root(e.APIBase) })
	if lender < 0 && !stock && !own {
		lender = slices.IndexFunc(credentials, func(c Credential) bool {
			host := findVendor(func(v vendor) bool { return v.base == c.APIBase })
			return c.Provider == OpenAI && (maker == vendor{} || host == vendor{})
		})
	}
	if lender >= 0 && e.APIKey == "" && len(e.ExtraHeaders) == 0 {
		e.APIBase, e.APIKey, e.ExtraHeaders = credentials[lender].APIBase, credentials[lender].APIKey, credentials[lender].ExtraHeaders
	}
	c, err := e.credential()
	switch c.ID, c.Model = model, model; {
	case err == nil && c.Provider == OpenAI:
		return &c
	case own && err != nil:
		d.fail("bot.tools.image", "%v", err)
	case !stock:
		d.note("bot.tools.image", "needs the api_base and api_key of an OpenAI-compatible server, so generate_image is off")
	}
	return nil
}

func (d *decoder) mcpServer(name string, s mcpSection) MCPServer {
	path := join("bot.tools.mcp_servers", name)
	address, err := url.Parse(s.URL)
	switch {
	case s.Type == "http":
		s.Type = StreamableHTTP
	case s.Type != "":
	case s.Command != "" || s.URL == "":
		d.require((s.Command == "") != (s.URL == ""), path, "needs either a command or a url")
		s.Type = Stdio
	case err == nil && strings.HasSuffix(strings.TrimRight(address.Path, "/"), "/sse"):
		s.Type = SSE
	default:
		s.Type = StreamableHTTP
	}
	if s.Type == Stdio {
		d.require(s.Command != "", path, "needs a command")
	} else {
		d.require(isURL(s.URL, "http", "https"), join(path, "url"), "must be a URL that starts with https:// or http://")
	}
	// A header pasted from a web page may have no-break spaces.
	for header, value := range s.Headers {
		s.Headers[header] = strings.ReplaceAll(value, "\u00a0", " ")
	}
	if s.Enabled == nil {
		s.Enabled = []string{"*"}
	}
	return MCPServer{name, s.Type, s.Command, s.Args, s.Env, s.URL, s.Headers, seconds(cmp.Or(s.Timeout, 30)), s.Enabled}
}
