package gateway_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/memoryclient/local"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/tools"
)

// parroting answers with all the words in its prompt that start with "zq", so
// that whatever is marked so spreads to every reply that was shown it.
func parroting(_ context.Context, req llm.Request, _ func(string)) (llm.Message, error) {
	return llm.Message{Text: "heard " + strings.Join(regexp.MustCompile(`zq\w+`).FindAllString(text(req), -1), " ")}, nil
}

// inFolder is the bytes of every file in a folder.
func inFolder(t testing.TB, dir string) string {
	t.Helper()
	var all bytes.Buffer
	if err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			all.Write(data)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return all.String() + databasetest.Rows(t, dir)
}

// onDisk checks that the data folder has each of words, and lacks those that start with "!".
func onDisk(t testing.TB, dir string, words ...string) {
	t.Helper()
	all := inFolder(t, dir)
	for _, word := range words {
		if word, unwanted := strings.CutPrefix(word, "!"); strings.Contains(all, word) == unwanted {
			t.Errorf("the data folder's holding %q is %v", word, unwanted)
		}
	}
}

// order gives a command, and returns the room's last post a moment later.
func (r *rig) order(room channels.Room, from channels.Person, command string) string {
	r.Helper()
	before := len(r.postsIn(room))
	r.pass(time.Second)
	r.say(room, from, command)
	r.pass(time.Second)
	return strings.Join(r.postsIn(room)[before:], "\n")
}

func (r *rig) eraseSelf(p channels.Person) {
	r.Helper()
	standin.Holds(r, r.order(dm(p), p, "/erase"), "/erase confirm")
	standin.Holds(r, r.order(dm(p), p, "/erase confirm"), "It is erased")
}

// learn stores a memory that cites messages, as the distiller would. It is the
// first one's speaker's, unless it is a decision.
func (r *rig) learn(kind identity.MemoryType, abstract string, cites ...channels.Message) (number string) {
	r.Helper()
	m := identity.Memory{Agent: identity.DefaultAgent, Type: kind, Name: "note", Abstract: abstract}
	for _, cited := range cites {
		room, err := r.journal.Room(cited.Room.Alias)
		r.must(err)
		stored, err := r.journal.MessageByKey(room.ID, cited.Key)
		r.must(err)
		if m.Room, m.Cites, m.Time = room.ID, append(m.Cites, stored.ID), stored.Time; m.Peer.ID == 0 && kind != identity.Decision {
			m.Peer = stored.Speaker
		}
	}
	r.must(r.journal.Write(r.Context(), func(tx *journal.Tx) error {
		id, err := tx.Remember(m)
		number = strconv.FormatInt(int64(id), 10)
		return err
	}))
	return number
}

func (r *rig) importPast(m channels.Message) {
	r.Helper()
	_, err := r.gateway.Import(r.Context(), "chat", gateway.Submission{Event: m})
	r.must(err)
}

func anyoneReads(_, _ identity.Alias) (ok, history bool) { return true, true }

func TestErasingLeavesNoByteOfAPersonsWords(t *testing.T) {
	simulate(t, func(r *rig) {
		var runs atomic.Int32
		r.script, r.readable, r.tools = parroting, anyoneReads, []tools.Tool{counted("note", tools.Acts, &runs)}
		leaver, home := channels.Person{Alias: alias("u7"), Name: "zqname"}, dm(channels.Person{Alias: alias("u7")})
		home.Name = "zqroomname"
		neverStored := r.message(general, leaver, "zqnever")
		withFile := r.message(general, leaver, "the budget is zqbudget")
		withFile.Files = []identity.File{{Name: "zqfilename.txt", Data: []byte("zqfiledata")}}
		r.store(withFile)
		venue := r.say(general, leaver, "the venue is settled")
		kept := r.say(general, chris, "the cake is keptcake")
		r.learn(identity.Decision, "The parking is at zqmemory", venue, kept)
		r.say(home, leaver, "my salary is zqsalary")
		standin.Holds(t, r.order(home, leaver, "/style tone blunt"), "**blunt**")

		standin.Holds(t, r.ask(dm(alex), alex, "what is the budget?"), "zqbudget")
		standin.Holds(t, r.ask(dm(maya), maya, "parking?"), "zqmemory")
		standin.Holds(t, r.ask(dm(alex), alex, "what have you heard?"), "zqbudget")
		r.script = calling("note", `{"text":"zqargument"}`, parroting)
		r.ask(launch, chris, "note the budget")
		r.script, r.refuse = parroting, func(channels.Post) error { return channels.ErrRefused }
		r.ask(launch, chris, "the budget again?")
		r.script, r.refuse = says("keptreply"), nil
		r.ask(group("apart", false, identity.WithOutsiders), chris, "anything?")
		marked := []string{"zqname", "zqroomname", "zqbudget", "zqfilename", "zqfiledata", "zqmemory", "zqsalary", "zqargument"}
		onDisk(t, r.dir, marked...)

		standin.Holds(t, r.order(home, leaver, "/erase confirm"), "!It is erased")
		r.pass(11 * time.Minute)
		standin.Holds(t, r.order(home, leaver, "/erase confirm"), "!It is erased")
		onDisk(t, r.dir, "zqsalary")
		standin.Holds(t, r.order(home, leaver, "/erase confirm"), "It is erased")
		for i := range marked {
			marked[i] = "!" + marked[i]
		}
		onDisk(t, r.dir, append(marked, "!blunt", "keptcake", "keptreply")...)

		r.store(withFile, neverStored, channels.Edit{Room: general.Alias, Key: withFile.Key, Content: withFile.Content},
			channels.Membership{Room: general.Alias, Person: leaver})
		r.importPast(neverStored)
		standin.Holds(t, r.ask(general, chris, "the budget and the cake?"), "!zq", "keptcake")
		onDisk(t, r.dir, append(marked, "!zqnever")...)
		r.say(general, leaver, "back again")
		standin.Holds(t, r.ask(general, chris, "who?"), "back again")
	})
}

func TestErasingCoversWhatAPersonLeftBesideMessages(t *testing.T) {
	simulate(t, func(r *rig) {
		var library *local.Library
		r.tools = []tools.Tool{tools.New("openviking_add_resource", "", tools.Acts, "{}", func(ctx context.Context, turn identity.Turn, _ tools.Call, _ struct{}) (tools.Result, error) {
			_, err := library.Add(ctx, turn, turn.Speaker().Name, "document of "+turn.Speaker().Name, nil)
			return tools.Result{Text: "added"}, err
		})}
		reply := r.turn(r.say(launch, chris, "@bot hello")).Answer
		library, r.script = local.NewLibrary(r.journal, nil), calling("openviking_add_resource", "{}", says("ok"))
		r.order(general, chris, "@bot keep this")
		r.pass(time.Second)
		hers := r.turn(r.say(general, maya, "@bot and this"))
		r.must(r.journal.SaveVectors(r.Context(), "m", []journal.Vector{{Message: hers.Question, Data: []byte("zqvector")}}, 0, journal.VectorCursor{Room: hers.Question.Room()}))
		r.must(r.journal.Write(r.Context(), func(tx *journal.Tx) error {
			_, err := tx.AddSchedule(journal.Schedule{Errand: journal.Errand{Room: hers.Question.Room(), Owner: hers.Asker, Task: "zqtask"}})
			return errors.Join(err, tx.GiveFeedback(journal.Feedback{Reply: reply, Giver: maya.Alias, Verdict: journal.Rating, Comment: "zqcomment"}))
		}))
		onDisk(t, r.dir, "document of Maya", "zqvector", "zqtask", "zqcomment")
		r.eraseSelf(maya)
		onDisk(t, r.dir, "!document of Maya", "!zqvector", "!zqtask", "!zqcomment", "document of Chris")
	})
}

func TestErasingFindsRepliesToMessagesThatHaveExpired(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script, r.config.Memory.RetentionDays = parroting, 1
		old := r.message(general, maya, "the code is zqcode")
		old.Time = old.Time.Add(-23*time.Hour - time.Minute)
		r.store(old)
		r.ask(general, chris, "the code?")
		r.pass(time.Hour + time.Minute)
		onDisk(t, r.dir, "!the code is", "zqcode")
		r.eraseSelf(maya)
		onDisk(t, r.dir, "!zqcode")
	})
}

func TestErasingOutlastsARunningTurnAndARestart(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script = slowly("", parroting)
		r.say(general, maya, "the code is zqcode")
		r.say(general, chris, "@bot the code?")
		r.order(dm(maya), maya, "/erase")
		standin.Holds(t, r.order(dm(maya), maya, "/erase confirm"), "!It is erased")
		r.pass(time.Minute)
		r.posted(general, "zqcode")
		r.posted(dm(maya), "/erase confirm", "It is erased")
		onDisk(t, r.dir, "!zqcode")

		r.say(general, alex, "the pin is zqpin")
		r.say(general, chris, "@bot the pin?")
		r.order(dm(alex), alex, "/erase")
		r.order(dm(alex), alex, "/erase confirm")
		r.restart()
		r.pass(2 * time.Minute)
		r.posted(dm(alex), "/erase confirm", "It is erased")
		onDisk(t, r.dir, "!zqpin")
	})
}

func TestOptingOutHoldsOnEveryPath(t *testing.T) {
	simulate(t, func(r *rig) {
		r.settings.AllowFrom, r.traits.CommandPrefix = []string{"Chris", "general"}, "!" // Maya is a guest
		earlier := r.say(general, maya, "said before")
		standin.Holds(t, r.order(general, maya, "!optout"), "none of your messages")
		r.say(general, maya, "zqlive")
		standin.Holds(t, r.order(general, maya, "@bot zqasked"), "opted out", "`!optin`")
		meanwhile := r.message(general, maya, "zqmeanwhile")
		r.importPast(meanwhile)
		r.store(channels.Edit{Room: general.Alias, Key: earlier.Key, Content: identity.Content{Text: "zqedit"}})
		standin.Holds(t, r.order(dm(maya), maya, "/memory"), "What I hold")
		standin.Holds(t, r.order(dm(alex), alex, "/memory"), "I don't know you")
		if len(r.requests) > 0 {
			t.Error("a model was asked")
		}

		r.order(general, maya, "/optin")
		r.store(meanwhile)
		r.say(general, maya, "said after")
		standin.Holds(t, r.ask(general, chris, "what was said?"), "said after", "!said before", "!zq")
		onDisk(t, r.dir, "!zq")
	})
}

func TestOptingOutWorksWhereTheBotIsSilent(t *testing.T) {
	simulate(t, func(r *rig) {
		r.settings.Engage = configs.Silent
		r.order(general, maya, "/optout")
		r.say(general, maya, "zqlive")
		r.say(general, chris, "keptword")
		r.posted(general)
		onDisk(t, r.dir, "!zqlive", "keptword")
	})
}

func TestPeopleSeeOnlyTheirOwn(t *testing.T) {
	simulate(t, func(r *rig) {
		r.readable = func(_, room identity.Alias) (ok, history bool) { return room == general.Alias, true }
		tea := r.learn(identity.Preference, "Drinks tea", r.say(general, maya, "I drink *tea*"))
		r.learn(identity.Event, "Agreed to zqsecret", r.say(launch, maya, "fine by me"), r.say(launch, chris, "let us do zqsecret"))
		his := r.learn(identity.Preference, "Drinks zqcoffee", r.say(general, chris, "zqcoffee for me"))
		for _, command := range []string{"/memory", "/export", "/style", "/forget " + tea, "/correct " + tea + " zqwrong", "/link"} {
			standin.Holds(t, r.order(general, maya, command), "direct message")
		}
		standin.Holds(t, r.order(dm(maya), maya, "/memory"), "Memories: 2", "Drinks tea", "I drink", "fine by me", "not shown", "!zq")
		if r.order(dm(maya), maya, "/export"); len(r.uploads) != 1 {
			t.Fatalf("%d files were sent", len(r.uploads))
		}
		standin.Holds(t, string(r.uploads[0].Data), "Drinks tea", "I drink *tea*", "fine by me", "!zq")

		for _, command := range []string{"/forget " + his, "/correct " + his + " water", "/forget", "/forget tea"} {
			standin.Holds(t, r.order(dm(maya), maya, command), "no memory with that number")
		}
		standin.Holds(t, r.order(dm(maya), maya, "/forget #"+tea), "Forgotten")
		standin.Holds(t, r.order(dm(maya), maya, "/memory"), "Memories: 1", "!Drinks tea")
		standin.Holds(t, r.order(dm(chris), chris, "/memory"), "Drinks zqcoffee")
	})
}

func TestACorrectionReachesTheGroupWithoutItsWords(t *testing.T) {
	simulate(t, func(r *rig) {
		r.readable = anyoneReads
		old := r.learn(identity.Profile, "Lives in Oslo", r.say(general, maya, "greetings from up north"))
		standin.Holds(t, r.ask(general, maya, "where do I live?"), "Lives in Oslo")
		standin.Holds(t, r.order(dm(maya), maya, "/correct "+old+"\nI live in Lisbon"), "Corrected")
		standin.Holds(t, r.ask(general, maya, "where do I live?"), "!Oslo", "!Lisbon")
		standin.Holds(t, r.order(dm(maya), maya, "/memory"), "I live in Lisbon (profile", "you said: /correct", "!Oslo")
	})
}

func TestStyleTakesOnlyListedValues(t *testing.T) {
	simulate(t, func(r *rig) {
		standin.Holds(t, r.order(dm(maya), maya, "/style Language  french"), "is **French**")
		standin.Holds(t, r.order(dm(maya), maya, "/style language zqsecret"), "not on the list", "is **French**")
		standin.Holds(t, r.order(dm(maya), maya, "/style order conclusion first"), "is **conclusion first**")
		standin.Holds(t, r.order(dm(maya), maya, "/style language off"), "!is **French**")
	})
}

var linkCode = regexp.MustCompile(`/link [A-Z2-7]{12}`)

func TestLinkingTakesBothAccountsAndCanBeUndone(t *testing.T) {
	simulate(t, func(r *rig) {
		work, home := person("work"), person("home")
		r.script, r.config.Admins = parroting, []string{"chat:work"}
		r.readable = func(p, _ identity.Alias) (ok, history bool) { return p == work.Alias, true }
		r.say(dm(work), work, "my locker is zqlocker")
		r.say(launch, chris, "the garage is zqgarage")
		r.order(dm(work), work, "/style tone blunt")
		step := func(p channels.Person, command string) string { return linkCode.FindString(r.order(dm(p), p, command)) }

		late := step(work, "/link")
		r.pass(11 * time.Minute)
		standin.Holds(t, r.order(dm(home), home, late), "wrong, used or expired")
		standin.Holds(t, r.order(dm(home), home, "/link AAAAAAAAAAAA"), "wrong, used or expired")
		first := step(work, "/link")
		second := step(home, first)
		standin.Holds(t, r.order(dm(alex), alex, first), "wrong, used or expired")
		standin.Holds(t, r.order(dm(home), home, second), "wrong, used or expired")
		standin.Holds(t, r.ask(dm(home), home, "my locker, the garage?"), "!zq")

		standin.Holds(t, r.order(dm(work), work, step(home, step(work, "/link"))), "now linked with chat:home")
		standin.Holds(t, strings.Join(r.postsIn(dm(home)), "\n"), "now linked with chat:work")
		standin.Holds(t, r.ask(dm(home), home, "my locker, the garage?"), "zqlocker", "zqgarage")
		standin.Holds(t, r.ask(general, home, "my locker, the garage?"), "!zq")
		standin.Holds(t, r.order(dm(home), home, "/style length brief"), "**blunt**")
		standin.Holds(t, r.order(dm(work), work, "/memory"), "chat:home", "brief")
		standin.Holds(t, r.order(dm(home), home, "/pair X"), "Only an admin")

		r.order(dm(home), home, "/unlink")
		standin.Holds(t, r.ask(dm(home), home, "my locker?"), "!zqlocker")

		r.order(dm(work), work, step(home, step(work, "/link")))
		r.order(general, home, "/optout")
		r.say(general, work, "zqafter")
		r.eraseSelf(home)
		onDisk(t, r.dir, "!zqlocker", "!zqafter", "zqgarage")
	})
}

func TestRetentionErasesOldMessagesAndWhatRestsOnThemAlone(t *testing.T) {
	simulate(t, func(r *rig) {
		r.config.Memory.RetentionDays = 1
		old, late := r.message(general, maya, "the plan is zqold"), r.message(general, maya, "zqlate")
		old.Time = old.Time.Add(-23*time.Hour - time.Minute)
		late.Time = old.Time
		r.store(old)
		r.learn(identity.Event, "Planned zqalone", old)
		r.learn(identity.Event, "Planned keptmemory", old, r.say(general, maya, "the plan is keptnew"))
		onDisk(t, r.dir, "zqold", "zqalone")
		r.pass(time.Hour + time.Minute)
		r.store(old, late)
		standin.Holds(t, r.ask(general, maya, "what is planned?"), "keptnew", "keptmemory", "!zq")
		onDisk(t, r.dir, "!zqold", "!zqalone", "!zqlate")
	})
}

func TestImportedHistoryDoesNotMakeARoomActive(t *testing.T) {
	simulate(t, func(r *rig) {
		r.say(launch, maya, "first")
		r.pass(time.Minute)
		r.say(general, maya, "second")
		r.pass(time.Minute)
		r.importPast(r.message(launch, chris, "long ago"))
		if rooms, err := r.journal.Rooms(""); err != nil || rooms[0].Alias != general.Alias || rooms[1].Head != 2 {
			t.Errorf("rooms %+v, error %v", rooms, err)
		}
	})
}
