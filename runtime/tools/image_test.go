package tools_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/web"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/tools"
	"vikingbot/sandbox"
)

const painting = "\x89PNG\r\n\x1a\npainting"

var painted = `{"data":[{"b64_json":"` + base64.StdEncoding.EncodeToString([]byte(painting)) + `"}]}`

// A studio is generate_image in one room, and the desk that it posts to.
type studio struct {
	tools.Desk
	t         *testing.T
	turn      identity.Turn
	tool      tools.Tool
	workspace sandbox.Workspace
	tab       *budget.Tab
	posted    []identity.File
}

func newStudio(t *testing.T, handler http.HandlerFunc) *studio {
	box := sandbox.New(configs.Sandbox{}, t.TempDir())
	turn := identity.NewTurn(identity.Origin{Agent: "default", Room: identity.Room{ID: 1, Account: identity.DefaultAccount}}, nil, nil)
	server := configs.Credential{Model: "painter", APIBase: site(t, handler) + "/v1", APIKey: "sk-key"}
	tab := budget.NewMeter(nil, configs.Budget{}, time.UTC).Open(journal.Spender{Room: 1})
	return &studio{t: t, turn: turn, tool: tools.GenerateImage(server, box, web.New(web.Options{})), workspace: box.Workspace(turn), tab: tab}
}

func (s *studio) Post(_ context.Context, _ string, files []identity.File) error {
	s.posted = append(s.posted, files...)
	return nil
}

func (s *studio) order(desk tools.Desk, arguments string) string {
	result, err := s.tool.Run(s.t.Context(), s.turn, tools.Call{Arguments: []byte(arguments), Desk: desk, Tab: s.tab})
	if err != nil {
		return "error: " + err.Error()
	}
	return result.Text
}

func TestAPictureIsSavedAndPosted(t *testing.T) {
	s := newStudio(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if got := fmt.Sprint(r.URL, " ", r.Header.Get("Authorization"), " ", string(body)); got != `/v1/images/generations Bearer sk-key {"model":"painter","n":1,"prompt":"a fjord"}`+"\n" {
			t.Error(got)
		}
		fmt.Fprint(w, painted)
	})
	text := s.order(s, `{"prompt":"a fjord"}`)
	data, err := s.workspace.ReadFile(strings.Fields(text)[1])
	if err != nil || string(data) != painting || len(s.posted) != 1 || string(s.posted[0].Data) != painting || s.posted[0].Type != "image/png" {
		t.Fatalf("%s: %v, posted %v", text, err, s.posted)
	}
	for _, text := range []string{s.order(s, `{"prompt":"a fjord","send_to_user":false}`), s.order(nil, `{"prompt":"a fjord"}`)} {
		if !strings.HasSuffix(text, ".png\nNot posted.") || len(s.posted) != 1 {
			t.Error(text)
		}
	}
}

func TestAnEditUploadsWorkspaceFiles(t *testing.T) {
	s := newStudio(t, func(w http.ResponseWriter, r *http.Request) {
		file, header, err := r.FormFile("image")
		if err != nil {
			t.Error(err)
			return
		}
		data, _ := io.ReadAll(file)
		_, masked := r.MultipartForm.File["mask"]
		if r.URL.Path != "/v1/images/edits" || string(data) != painting || header.Header.Get("Content-Type") != "image/png" ||
			r.FormValue("model") != "painter" || masked == strings.Contains(r.FormValue("prompt"), "variation") {
			t.Errorf("%s %v", r.URL, r.MultipartForm)
		}
		fmt.Fprint(w, painted)
	})
	for name, data := range map[string]string{"a.png": painting, "notes.txt": "words"} {
		if err := s.workspace.WriteFile(name, []byte(data)); err != nil {
			t.Fatal(err)
		}
	}
	for arguments, want := range map[string]string{
		`{"prompt":"add snow","base_image":"a.png","mask":"a.png"}`: "Saved",
		`{"mode":"variation","base_image":"a.png"}`:                 "Saved",
		`{"mode":"variation","base_image":"../a.png"}`:              "outside the workspace",
		`{"mode":"variation","base_image":"notes.txt"}`:             "not a picture",
		`{"mode":"edit","prompt":"add snow"}`:                       `"base_image" is missing`,
		`{"mode":"paint","prompt":"snow"}`:                          `"mode" must be`,
		`{"prompt":"snow","n":5}`:                                   "from 1 to 4",
		`{}`:                                                        `"prompt" is missing`,
	} {
		if got := s.order(s, arguments); !strings.Contains(got, want) {
			t.Errorf("%s: %s", arguments, got)
		}
	}
}

func TestAnswersOfAnImageServer(t *testing.T) {
	other := site(t, func(http.ResponseWriter, *http.Request) { t.Error("another local server was contacted") })
	for _, c := range []struct {
		status       int
		answer, want string
	}{
		{200, `{"data":[{"url":"http://HOST/out.png"}]}`, "Saved"},
		{200, `{"data":[{"url":"` + other + `"}]}`, web.ErrPrivate.Error()},
		{200, `{"data":[{"b64_json":"d29yZHM="}]}`, "not a picture"},
		{200, `{"data":[]}`, "is empty"},
		{400, `{"error":{"message":"Invalid size."}}`, "Invalid size."},
		{400, `{"error":{"message":"Bad key sk-key."}}`, "400 Bad Request"},
		{401, `{"error":{"message":"Bad key sk-k**."}}`, "401 Unauthorized"},
	} {
		s := newStudio(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/out.png" {
				fmt.Fprint(w, painting)
				return
			}
			w.WriteHeader(c.status)
			fmt.Fprint(w, strings.Replace(c.answer, "HOST", r.Host, 1))
		})
		if got := s.order(s, `{"prompt":"snow"}`); !strings.Contains(got, c.want) || strings.Contains(got, "sk-") {
			t.Errorf("%s: %s", c.answer, got)
		}
	}
}
