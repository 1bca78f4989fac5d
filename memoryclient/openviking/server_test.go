package openviking_test

import (
	"fmt"
	"log/slog"
	"testing"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/openvikingtest"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/local"
	"vikingbot/memoryclient/memorytest"
	"vikingbot/memoryclient/openviking"
)

// TestOnTheRealServer shares one, since it takes long to start.
func TestOnTheRealServer(t *testing.T) {
	openviking.BePatient(t)
	server := openvikingtest.New(t, "trusted", nil).Start()
	together(t, server, map[string]func(*testing.T, *openvikingtest.Server){
		"Conformance":                        conformance,
		"Scene1TheMorning":                   theMorning,
		"Scene2TheDM":                        theDM,
		"TheModelCannotChooseOwnerOrRoom":    theModelCannotChooseOwnerOrRoom,
		"LessonsComeFromPublicRoomsOnly":     lessonsComeFromPublicRoomsOnly,
		"WhatTheOriginalLeftStaysInItsDM":    whatTheOriginalLeftStaysInItsDM,
		"ADeletionTakesBackWhatWasMerged":    aDeletionTakesBackWhatWasMerged,
		"PeoplesWishesReachTheServer":        peoplesWishesReachTheServer,
		"AnEditDuringLearningIsNotKept":      anEditDuringLearningIsNotKept,
		"UnclearFailuresDoubleNothing":       unclearFailuresDoubleNothing,
		"AFailedRunWaitsAndALostFolderFills": aFailedRunWaitsAndALostFolderFills,
		"ARestoreTakesTheServerBackToo":      aRestoreTakesTheServerBackToo,
	})
	t.Run("TheServerIsKilledInMidConversation", func(t *testing.T) { theServerIsKilledInMidConversation(t, server) })
}

// A taught library has each of the suite's memories as a file on the server too.
type taught struct {
	*openviking.Library
	journal *journal.Journal
	server  *openvikingtest.Server
	account string
}

func (l taught) Learn(tb testing.TB, m identity.Memory) identity.MemoryID {
	folder := fmt.Sprintf("peers/room%d/memories", m.Room)
	file := journal.Copy{Path: fmt.Sprintf("%s/entities/test/%d.md", folder, m.Cites[0]), Folder: folder, Room: m.Room}
	l.server.Write(tb, openvikingtest.As(l.account, "bot"), "viking://user/bot/"+file.Path, m.Abstract+"\n"+m.Text)
	if err := l.journal.Write(tb.Context(), func(tx *journal.Tx) (err error) {
		if err = tx.AddVersion(file, journal.Run{First: m.Cites[0], Last: m.Cites[0]}, m); err == nil {
			m, _, err = tx.Version(file.Path)
		}
		return err
	}); err != nil {
		tb.Fatal(err)
	}
	return m.ID
}

// A complainer fails a test in which the library gives up on the server.
type complainer struct{ tb testing.TB }

func (c complainer) Write(p []byte) (int, error) { c.tb.Error(string(p)); return len(p), nil }

func conformance(t *testing.T, server *openvikingtest.Server) {
	memorytest.RunLibrary(t, func(tb testing.TB, j *journal.Journal) memoryclient.Library {
		settings := configs.OpenViking{URL: server.URL, Key: openvikingtest.RootKey, Account: fmt.Sprint("suite", accounts.Add(1)), User: "bot",
			Limits: configs.RecallLimits{Events: 10, Entities: 10, Preferences: 3, Experiences: 5, LessonChars: 10_000}}
		everywhere := func(identity.Room) bool { return true }
		return taught{
			openviking.NewLibrary(local.NewLibrary(j, nil), j, openviking.NewClient(settings), settings, everywhere, slog.New(slog.NewTextHandler(complainer{tb}, nil))),
			j, server, settings.Account,
		}
	})
}
