package ovapi_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json/v2"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient/resource"
)

// A client calls the routes with a key.
type client struct {
	testing.TB
	address, key string
}

// call returns the status and the body. request is a method, a path and any JSON.
func (c client) call(request string) string {
	method, rest, _ := strings.Cut(request, " ")
	path, body, _ := strings.Cut(rest, " ")
	return c.send(method, path, "application/json", strings.NewReader(body))
}

func (c client) send(method, path, contentType string, body io.Reader) string {
	c.Helper()
	r, _ := http.NewRequestWithContext(c.Context(), method, c.address+"/api/v1"+path, body)
	r.Header = http.Header{"X-Api-Key": {c.key}, "Content-Type": {contentType}}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		c.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, answer)
}

// add uploads a file and adds it, and returns the first refusal or the last answer.
func (c client) add(name, data string) string {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, _ := form.CreateFormFile("file", name)
	_, _ = io.WriteString(file, data)
	form.Close()
	var uploaded struct {
		Result map[string]string `json:"result"`
	}
	answer := c.send(http.MethodPost, "/resources/temp_upload", form.FormDataContentType(), &body)
	if json.Unmarshal([]byte(answer[4:]), &uploaded) != nil || uploaded.Result == nil {
		return answer
	}
	return c.call(`POST /resources {"temp_file_id":"` + uploaded.Result["temp_file_id"] + `"}`)
}

func zipped(files map[string]string) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, text := range files {
		file, _ := w.Create(name)
		_, _ = io.WriteString(file, text)
	}
	w.Close()
	return archive.String()
}

func newClient(tb testing.TB, bot *apptest.Bot, agent, peer string, role identity.Role) client {
	key, _ := bot.Admit(agent, peer, role)
	return client{tb, bot.Listen(), key}
}

// newAdmin has a key to the whole account of the bot's agent at a place.
func newAdmin(tb testing.TB, bot *apptest.Bot, agent int, peer string) client {
	key, _, err := access.CreateKey(tb.Context(), bot.Agents[agent].Journal, journal.Key{Peer: peer, Role: identity.Admin})
	if err != nil {
		tb.Fatal(err)
	}
	return client{tb, bot.Listen(), key}
}

func TestKeysAgentsAndAccountsSeeNothingOfEachOther(t *testing.T) {
	bot := apptest.Start(t, nil, apptest.Object{"accounts": apptest.Object{
		"hr": apptest.Object{"agents": apptest.Object{"ada": apptest.Object{}, "bo": apptest.Object{}}}, "legal": apptest.Object{"agents": apptest.Object{"ada": apptest.Object{}}},
	}})
	owner, admin := newClient(t, bot, "hr/ada", "maya", identity.Member), newAdmin(t, bot, 1, "root")
	holds(t, owner.add("own.md", "zqown words"), "200")
	holds(t, admin.add("shared.md", "zqshared words"), "200")
	sees := func(c client, name string) (seen int) {
		uri := "viking://resources/" + name + ".md"
		requests := []string{
			"GET /fs/ls?uri=viking://resources", "GET /fs/tree?uri=viking://", "GET /fs/stat?uri=" + uri, "GET /content/read?uri=" + uri,
			"GET /content/abstract?uri=" + uri, "GET /content/overview?uri=" + uri, "GET /content/overview?uri=viking://resources",
			`POST /search/find {"query":"words"}`, `POST /search/grep {"pattern":"words"}`, `POST /search/glob {"pattern":"**","extra_fields":[]}`,
		}
		for _, request := range requests {
			if answer := c.call(request); strings.Contains(answer, "zq"+name) || strings.Contains(answer, name+".md") {
				seen++
			}
		}
		if seen != 0 && seen != len(requests) {
			t.Errorf("%s shows through only %d routes", name, seen)
		}
		return seen
	}
	for _, c := range []struct {
		client
		who         string
		own, shared bool
	}{
		{owner, "its owner", true, true},
		{admin, "an admin", false, true},
		{newClient(t, bot, "hr/ada", "chris", identity.Member), "another member", false, true},
		{newClient(t, bot, "hr/ada", "visitor", identity.Guest), "a guest", false, false},
		{newClient(t, bot, "hr/bo", "maya", identity.Member), "its owner at another agent", false, true},
		{newClient(t, bot, "legal/ada", "maya", identity.Admin), "a namesake in another account", false, false},
	} {
		if own, shared := sees(c.client, "own") > 0, sees(c.client, "shared") > 0; own != c.own || shared != c.shared {
			t.Errorf("%s sees the private document: %v, and the shared: %v", c.who, own, shared)
		}
		if !c.own {
			if hidden, missing := c.call("DELETE /fs?uri=resources/own.md"), c.call("DELETE /fs?uri=resources/none.md"); hidden != missing {
				t.Errorf("%s can tell %s from %s", c.who, hidden, missing)
			}
		}
	}
	holds(t, owner.add("shared.md", "zqmine"), "200")
	holds(t, owner.call("DELETE /fs?uri=resources&recursive=true"), "403", "removed 2, and kept 1")
	oneAgents := newClient(t, bot, "hr/bo", "boss", identity.Admin)
	holds(t, oneAgents.call("DELETE /fs?uri=resources/shared.md"), "403")
	holds(t, oneAgents.add("shared.md", "zqmine"), "200", "only you")
	holds(t, admin.call("GET /content/read?uri=resources/shared.md"), "zqshared", "!zqmine")
	holds(t, admin.call("DELETE /fs?uri=resources/shared.md"), "200")
	holds(t, newClient(t, bot, "hr/ada", "visitor", identity.Guest).add("x.md", "x"), "403")
}

func TestBadRequestsGetTheirCause(t *testing.T) {
	bot := apptest.Start(t, nil, nil)
	c := newClient(t, bot, agent, "maya", identity.Member)
	for request, want := range map[string]string{
		"GET /fs/ls?node_limit=many":                                        "node_limit must be a whole number",
		"GET /fs/ls?tags=a%3Db":                                             "no tags",
		"GET /fs/ls?uri=%FF%00":                                             "404",
		"GET /fs/ls?uri=resources&offset=99":                                `200 {"status":"ok","result":[]}`,
		"GET /content/read":                                                 "uri is missing",
		"DELETE /fs?uri=viking://&recursive=true":                           "Name a folder",
		"POST /search/find [":                                               "JSON object",
		`POST /search/find {"query":7}`:                                     "query has a value of the wrong kind",
		`POST /search/find {"query":" "}`:                                   "The query must",
		`POST /search/find {"query":"a","since":"soon"}`:                    "A time must",
		`POST /search/find {"query":"a","level":2,"target_uri":["~"]}`:      `"memories":[]`,
		`POST /search/glob {"pattern":"["}`:                                 "pattern",
		`POST /search/grep {"pattern":"` + strings.Repeat("a", 2000) + `"}`: "longer than",
		`POST /resources {"path":"notes/missing.md"}`:                       "no such file",
		`POST /resources {"temp_file_id":"upload_1.md"}`:                    "temp_file_id",
		`POST /resources {"temp_file_id":"x","exclude":"*.{key,pem}"}`:      "parted at each comma",
		`POST /resources/temp_upload {}`:                                    "multipart",
	} {
		holds(t, c.call(request), want)
	}
	holds(t, c.add("cut.zip", zipped(map[string]string{"a.md": "a"})[:30]), "not a whole zip")
	holds(t, c.add("empty.md", " \n"), "400")
	holds(t, c.add("odd.zip", zipped(map[string]string{"../../up.md": "Up", `win\dows.md`: "Back", "__MACOSX/._a.md": "x"})), `"added":2`, "viking://resources/odd")
	holds(t, c.add("odd.zip", zipped(map[string]string{"up.md": "Further up"})), `"updated":1`, "kept viking://resources/odd/win/dows.md")

	many := map[string]string{}
	for i := range resource.MaxRoomDocuments {
		many[fmt.Sprint(i, ".md")] = "x"
	}
	holds(t, c.add("many.zip", zipped(many)), "at most 200 documents")
	holds(t, c.call("GET /fs/ls?uri=resources"), "odd", "!many")
	holds(t, bot.Logged(), "!ERROR")
}

func TestAnEditedUploadIDIsHeldToAnUploadsLimits(t *testing.T) {
	c := newAdmin(t, apptest.Start(t, nil, nil), 0, "root")
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	for parcel, want := range map[string]string{
		`"Documents":` + list(`{"Text":"a"}`, 1) + `,"Skipped":` + list(`"x"`, resource.MaxUploadEntries): `"added":1`,
		`"Documents":` + list(`{}`, resource.MaxUploadEntries+1):                                          "add it in parts",
		`"Documents":` + list(`null`, resource.MaxUploadEntries+1):                                        "add it in parts",
		`"Documents":[{"Text":"a"}],"Skipped":` + list(`""`, resource.MaxUploadEntries+1):                 "add it in parts",
		`"Documents":` + list(`{"Text":"`+strings.Repeat("a", 1<<20)+`"}`, resource.MaxUploadText>>20+1):  "add it in parts",
	} {
		var packed bytes.Buffer
		packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		fmt.Fprintf(packer, `{"Name":"edited",%s}`, parcel)
		packer.Close()
		holds(t, c.call(`POST /resources {"temp_file_id":"`+base64.RawURLEncoding.EncodeToString(packed.Bytes())+`"}`), want)
	}
}

func TestReadOnlyModeLeavesChangesToAdmins(t *testing.T) {
	bot := apptest.Start(t, nil, apptest.Object{"mode": "readonly"})
	holds(t, newClient(t, bot, agent, "maya", identity.Member).add("a.md", "a"), "403", "read-only")
	holds(t, newClient(t, bot, agent, "root", identity.Admin).add("a.md", "a"), "200")
}

// BenchmarkRoutes times each route among so many memories and a tenth as many
// documents. add+rm uploads and removes a folder of a twentieth as many.
func BenchmarkRoutes(b *testing.B) {
	for _, memories := range []int{100, 2000, 20_000} {
		b.Run(fmt.Sprint(memories), func(b *testing.B) {
			bot := apptest.Start(b, nil, nil)
			admin := newAdmin(b, bot, 0, "maya")
			caller, _ := bot.Guard().Key(admin.key, "")
			bot.Stock(caller, memories)
			run := func(name string, use func(client) string) {
				b.Run(name, func(b *testing.B) {
					c := client{b, admin.address, admin.key}
					for holds(b, use(c), "200 {"); b.Loop(); {
						use(c)
					}
				})
			}
			for _, route := range [][2]string{
				{"ls", "GET /fs/ls?uri=viking://resources/shelf-0"}, {"tree", "GET /fs/tree?uri=viking://&level_limit=9&node_limit=256"},
				{"read", "GET /content/read?uri=resources/shelf-0/page-10.md"}, {"find", `POST /search/find {"query":"w30 w700 w4000"}`},
				{"grep", `POST /search/grep {"pattern":"W4000\\b","case_insensitive":true}`}, {"glob", `POST /search/glob {"pattern":"**/*-70.md"}`},
			} {
				run(route[0], func(c client) string { return c.call(route[1]) })
			}
			page, folder, number := strings.Repeat("The demo is on Friday.\n", 250), map[string]string{}, 0
			for i := range memories / 20 {
				folder[fmt.Sprint(i, ".md")] = page
			}
			archive := zipped(folder)
			run("add", func(c client) string { number++; return c.add(fmt.Sprint(number, ".md"), page) })
			run("add+find", func(c client) string {
				number++
				holds(c, c.add(fmt.Sprint(number, ".md"), page), "200 {")
				return c.call(`POST /search/find {"query":"demo"}`)
			})
			run("add+rm", func(c client) string {
				holds(c, c.add("folder.zip", archive), "200 {")
				return c.call("DELETE /fs?uri=resources/folder&recursive=true")
			})
		})
	}
}
