package feishu

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"

	"vikingbot/channels"
)

// Feishu's error codes, by what they mean to us.
var (
	badCredentials = []int{10003, 10014, 10015}
	revokedToken   = []int{99991661, 99991663, 99991664, 99991671}
	noBot          = []int{11205, 230006, 232025, 234007}
	noScope        = []int{99991672, 230027}
	// badCard is an invalid parameter, too great a length, or a card that cannot be built.
	badCard = []int{230001, 230025, 230099}
	// messageGone is a message that is recalled, too old, hidden, unfit, deleted or about to be.
	messageGone = []int{230011, 230031, 230050, 230054, 230110, 230111}
)

const (
	appRateLimit  = 99991400
	chatRateLimit = 230020
	stillSending  = 230049
	// The codes of messaging, groups and files.
	firstChatCode, lastChatCode = 230000, 234999
)

// Where an operator mends things.
const (
	copyCredentials = "copy both from the developer console, under Credentials & Basic Info; for Lark, also set domain to lark"
	thenPublish     = ", then publish a new version of the app"
	grantScope      = "add it in the developer console, under Permissions & Scopes" + thenPublish
)

var errNoBot = channels.Problem{
	State: channels.Misconfigured,
	What:  "the app has no working bot",
	Fix:   "add Bot in the developer console, under Add Features" + thenPublish,
}

// An apiError is a refusal. It leaves out Feishu's message, which may quote the request.
type apiError struct {
	status, code int
	// meaning is the error of package channels that it amounts to, if any.
	meaning error
}

func (e *apiError) Error() string {
	text := fmt.Sprintf("Feishu answered HTTP %d, code %d", e.status, e.code)
	if e.meaning != nil {
		text += ": " + e.meaning.Error()
	}
	return text
}

func (e *apiError) Unwrap() error { return e.meaning }

// failure returns the error in an answer, if any. One may come with status 200.
func failure(status int, header http.Header, body []byte) error {
	var answer larkcore.CodeError
	if json.Unmarshal(body, &answer) == nil && answer.Code == 0 && status == http.StatusOK {
		return nil
	}
	e := &apiError{status: status, code: answer.Code}
	switch {
	case e.code == chatRateLimit || e.code == appRateLimit || status == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(header.Get("X-Ogw-Ratelimit-Reset"))
		e.meaning = &channels.RateLimit{Wait: time.Duration(max(seconds, 1)) * time.Second, Global: e.code != chatRateLimit}
	case slices.Contains(badCredentials, e.code):
		e.meaning = channels.Problem{State: channels.BadCredentials, What: "app_id or app_secret is wrong", Fix: copyCredentials}
	case slices.Contains(noBot, e.code):
		e.meaning = errNoBot
	case slices.Contains(noScope, e.code):
		e.meaning = channels.Problem{State: channels.MissingPermission, What: "a call needs " + scopesWanted(answer), Fix: grantScope}
	case e.code >= firstChatCode && e.code <= lastChatCode && e.code != stillSending && status < http.StatusInternalServerError:
		e.meaning = channels.ErrRefused
	}
	return e
}

func scopesWanted(answer larkcore.CodeError) string {
	if answer.Err == nil || len(answer.Err.PermissionViolations) == 0 {
		return "a scope that the app lacks (vikingbot doctor names it)"
	}
	var scopes []string
	for _, violation := range answer.Err.PermissionViolations {
		scopes = append(scopes, violation.Subject)
	}
	return "the scope " + strings.Join(scopes, " or ")
}

func hasCode(err error, codes ...int) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && slices.Contains(codes, e.code)
}

// passing reports whether err is a failure that trying again may mend.
func passing(err error) bool { return err != nil && !channels.Lasting(err) }
