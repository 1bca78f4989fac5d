package openviking

import (
	"testing"
	"time"
)

// BePatient lets a real server on a loaded machine take its time. The test must not be parallel.
func BePatient(tb testing.TB) {
	recall, browse := recallPatience, browsePatience
	recallPatience, browsePatience = time.Minute, time.Minute
	tb.Cleanup(func() { recallPatience, browsePatience = recall, browse })
}
