//go:build unix

package backup_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"vikingbot/cmd/vikingbot/backup"
	"vikingbot/configs"
	"vikingbot/internal/database"
	"vikingbot/internal/standin/databasetest"
)

type site struct {
	*testing.T
	*configs.Config
}

func newSite(t *testing.T) site {
	dir := t.TempDir()
	return site{t, &configs.Config{DataDir: dir, DatabaseURL: databasetest.URL(t, dir)}}
}

// onSQLite is for what only a file can show.
func onSQLite(t *testing.T) site { return site{t, &configs.Config{DataDir: t.TempDir()}} }

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) with(use func(*database.DB)) {
	s.Helper()
	db, err := database.OpenAt(s.Context(), s.DataDir, s.DatabaseURL)
	s.must(err)
	use(db)
	s.must(db.Close())
}

// spend adds a token to two purses in one transaction.
func spend(ctx context.Context, db *database.DB) error {
	const add = "INSERT INTO usage VALUES ('a', 'd', $1, 0, 1) ON CONFLICT (account, day, kind, id) DO UPDATE SET tokens = usage.tokens + 1"
	return db.Write(ctx, func(tx database.Tx) error { return errors.Join(tx.Do(add, 0), tx.Do(add, 1)) })
}

func (s site) column(query string) (values []string) {
	s.with(func(db *database.DB) {
		var err error
		values, err = database.All(db, database.Value[string], query)
		s.must(err)
	})
	return values
}

func (s site) write(name, content string, mode fs.FileMode) string {
	path := filepath.Join(s.DataDir, "workspace", name)
	s.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), mode)))
	return path
}

func (s site) save() string {
	s.Helper()
	path := filepath.Join(s.TempDir(), "backup.zip")
	_, err := backup.Save(s.Context(), s.Config, path, false)
	s.must(err)
	return path
}

func (s site) filled() site {
	s.with(func(db *database.DB) { s.must(spend(s.Context(), db)) })
	s.write("shared/SOUL.md", strings.Repeat("Be kind. ", 50), 0o600)
	return s
}

func (s site) restore(path string, replace bool) (backup.Report, error) {
	file, err := os.Open(path)
	s.must(err)
	defer file.Close()
	return backup.Restore(s.Context(), s.Config, file, replace)
}

// tree describes all that is under a folder.
func (s site) tree(folder string) map[string]string {
	all := map[string]string{}
	s.must(filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if name := strings.TrimPrefix(path, folder); err == nil && info.Mode().IsRegular() {
			content, _ := os.ReadFile(path)
			all[name] = fmt.Sprint(info.Mode(), info.ModTime().Unix(), string(content))
		} else if err == nil && info.Mode().Type() != fs.ModeNamedPipe {
			all[name], _ = os.Readlink(path)
		}
		return err
	}))
	return all
}

// refuses checks that a restore fails for a cause, and changes nothing.
func (s site) refuses(path string, replace bool, cause string) {
	s.Helper()
	before := s.tree(s.DataDir)
	if _, err := s.restore(path, replace); err == nil || !strings.Contains(err.Error(), cause) {
		s.Errorf("got %v, and not %q", err, cause)
	}
	if after := s.tree(s.DataDir); !maps.Equal(before, after) {
		s.Errorf("it left %q", slices.Sorted(maps.Keys(after)))
	}
}

func TestABackupAmidWritesRestoresToEitherDatabase(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		from := newSite(t).filled()
		secret := filepath.Join(t.TempDir(), "secret")
		from.must(os.WriteFile(secret, []byte("not for the backup"), 0o600))
		folder := filepath.Dir(from.write("rooms/1/run me\\ 日本語.sh", "echo", 0o700))
		from.must(errors.Join(os.Symlink(secret, folder+"/link"), os.Mkdir(folder+"/empty", 0o700), syscall.Mkfifo(folder+"/pipe", 0o600)))
		_ = os.WriteFile(folder+"/\xff\xfe", nil, 0o600) // where the file system allows it

		var path string
		from.with(func(db *database.DB) {
			ctx, stop := context.WithCancel(t.Context())
			var writer sync.WaitGroup
			writer.Go(func() {
				for spend(ctx, db) == nil {
					continue
				}
			})
			path = from.save()
			stop()
			writer.Wait()
		})
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || len(from.tree(filepath.Dir(path))) != 2 {
			t.Errorf("saved %v beside %v: %v", info, from.tree(filepath.Dir(path)), err)
		}
		for _, to := range []site{newSite(t), onSQLite(t)} {
			_, err := to.restore(path, false)
			to.must(err)
			if spent := to.column("SELECT CAST(tokens AS TEXT) FROM usage"); len(spent) != 2 || spent[0] != spent[1] {
				t.Errorf("the purses hold %v", spent)
			}
			if got, want := to.tree(to.DataDir+"/workspace"), from.tree(from.DataDir+"/workspace"); !maps.Equal(got, want) {
				t.Errorf("restored\n%q, and not\n%q", got, want)
			}
			if id := "SELECT id FROM installation"; to.column(id)[0] == from.column(id)[0] {
				t.Error("the copy would read the original's caches")
			}
		}
	})
}

func TestNothingIsOverwrittenUnasked(t *testing.T) {
	from, to := onSQLite(t).filled(), onSQLite(t).filled()
	path := from.save()
	for name, cause := range map[string]string{path: "--force", filepath.Dir(path): "not a file", from.DataDir + "/workspace/b.zip": "inside the data folder", path + "x/b.zip": "cannot write"} {
		if _, err := backup.Save(t.Context(), from.Config, name, false); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("saving to %s: %v", name, err)
		}
	}
	if _, err := backup.Save(t.Context(), onSQLite(t).Config, path, true); err == nil || !strings.Contains(err.Error(), "nothing to back up") {
		t.Errorf("saving nothing: %v", err)
	}

	to.write("mine", "precious", 0o600)
	before := to.tree(to.DataDir)
	to.refuses(path, false, "--force")
	report, err := to.restore(path, true)
	to.must(err)
	if delete(before, "/vikingbot.db.lock"); !maps.Equal(before, to.tree(report.Replaced)) || to.tree(to.DataDir)["/workspace/mine"] != "" {
		t.Errorf("kept %q", slices.Sorted(maps.Keys(to.tree(report.Replaced))))
	}
}

func TestAPostgreSQLWithDataIsNeverOverwritten(t *testing.T) {
	to := onSQLite(t)
	to.DatabaseURL = databasetest.PostgresURL(t, to.DataDir)
	to.filled().refuses(onSQLite(t).filled().save(), true, "never overwritten")
	// That comes first: this file is not read, and a format that cannot be opened is not in the way.
	to.with(func(db *database.DB) { to.must(db.Write(t.Context(), markNewer)) })
	to.refuses(to.archive(), true, "never overwritten")
}

func markNewer(tx database.Tx) error {
	return tx.Do("UPDATE format SET version = 9999")
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	newer := onSQLite(t).filled()
	newer.with(func(db *database.DB) { newer.must(db.Write(t.Context(), markNewer)) })
	before, folder := newer.tree(newer.DataDir), t.TempDir()
	_, saveErr := backup.Save(t.Context(), newer.Config, folder+"/b.zip", false)
	_, openErr := database.Open(t.Context(), newer.DataDir)
	if strings.Count(fmt.Sprint(saveErr, openErr), "newer vikingbot") != 2 || !maps.Equal(before, newer.tree(newer.DataDir)) || len(newer.tree(folder)) != 1 {
		t.Errorf("%v; %v", saveErr, openErr)
	}
	file, err := os.ReadFile(filepath.Join(newer.DataDir, database.FileName))
	newer.must(err)
	onSQLite(t).filled().refuses(newer.archive(entry{database.FileName, 0o600, string(file)}), true, "newer vikingbot")
}

type entry struct {
	name    string
	mode    fs.FileMode
	content string
}

func (s site) archive(entries ...entry) string {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name}
		header.SetMode(e.mode)
		to, err := w.CreateHeader(header)
		s.must(err)
		fmt.Fprint(to, e.content)
	}
	path := filepath.Join(s.TempDir(), "made.zip")
	s.must(errors.Join(w.SetComment("vikingbot backup"), w.Close(), os.WriteFile(path, data.Bytes(), 0o600)))
	return path
}

func TestOddPathsWriteNothingOutside(t *testing.T) {
	to, outside := onSQLite(t).filled(), t.TempDir()
	file, err := os.ReadFile(filepath.Join(to.DataDir, database.FileName))
	to.must(err)
	db := entry{database.FileName, 0o600, string(file)}
	for _, name := range []string{"../x", outside + "/x", "workspace/../x", "workspace/a/../../../x", "workspace//x", "gateway.json", "vikingbot.db-wal", "workspace"} {
		to.refuses(to.archive(db, entry{name, 0o600, "x"}), true, "no place in a backup")
	}
	link := entry{"workspace/out", fs.ModeSymlink, outside}
	to.refuses(to.archive(db, link, entry{"workspace/out/x", 0o600, "x"}), true, "exists")
	to.refuses(to.archive(db, link, entry{"workspace/out/x", fs.ModeSymlink, "x"}), true, "exists")
	to.refuses(to.archive(db, db), true, "exists")
	to.refuses(to.archive(entry{database.FileName, fs.ModeSymlink, outside + "/db"}), true, "not a whole backup")
	if left := to.tree(outside); len(left) > 1 {
		t.Errorf("wrote %v", left)
	}
}

func TestDamageIsFoundBeforeAnythingChanges(t *testing.T) {
	to := onSQLite(t).filled()
	path := to.save()
	whole, err := os.ReadFile(path)
	to.must(err)
	flipped := bytes.Clone(whole)
	// One changed bit may inflate to the same bytes, which is no damage.
	for i := range 32 {
		flipped[len(flipped)/2+i] ^= 0xff
	}
	for cause, data := range map[string][]byte{"damaged at": flipped, "not a whole backup": whole[:len(whole)-30], "not a whole": nil} {
		to.must(os.WriteFile(path, data, 0o600))
		to.refuses(path, true, cause)
	}
	to.refuses(t.TempDir(), true, "not a whole backup")
	to.refuses(to.archive(entry{database.FileName, 0o600, ""}), true, "not a whole backup")
	to.refuses(to.archive(entry{database.FileName, 0o600, strings.Repeat("no database", 99)}), true, "database cannot be used")
}
