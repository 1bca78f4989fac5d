package database

import (
	"fmt"
	"testing"
	"testing/fstest"
)

// BeNewer has this release know of one more format, until the test ends, and
// returns the present one. The test must not be parallel.
func BeNewer(t *testing.T, step string) (present int64) {
	files := fstest.MapFS{}
	for i, s := range steps() {
		files[fmt.Sprintf("migrations/%03d_%02d.sql", s.format, i)], present = &fstest.MapFile{Data: []byte(s.text)}, s.format
	}
	files[fmt.Sprintf("migrations/%03d_newer.sql", present+1)] = &fstest.MapFile{Data: []byte(step)}
	migrations = files
	t.Cleanup(func() { migrations = embedded })
	return present
}
