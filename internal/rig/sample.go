//go:build linux

package rig

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const megabyte = 1 << 20

// A sample is what the gateway holds at one time.
type sample struct {
	Seconds   int     `json:"s"`
	RSSMB     float64 `json:"rss_mb"`
	PrivateMB float64 `json:"private_mb"`
	// Goroutines is from /metrics, and left out where that fails.
	Goroutines int     `json:"goroutines,omitzero"`
	Handles    int     `json:"handles"`
	WALMB      float64 `json:"wal_mb"`
	// DataMB is all else in the data folder, which should grow.
	DataMB float64 `json:"data_mb"`
}

func (b *bench) sample(at time.Duration) sample {
	metrics, _ := b.fetch(request{http.MethodGet, "/metrics", ""})
	handles, _ := os.ReadDir("/proc/" + strconv.Itoa(b.gateway.pid) + "/fd")
	var wal, data int64
	_ = filepath.Walk(b.gateway.vars["RIG_DATA"], func(path string, info fs.FileInfo, _ error) error { // files come and go
		switch {
		case info == nil:
		case strings.HasSuffix(path, "-wal"):
			wal += info.Size()
		default:
			data += info.Size()
		}
		return nil
	})
	used := b.gateway.usage()
	return sample{
		Seconds:    int(at.Seconds()),
		RSSMB:      round(used.rssMB),
		PrivateMB:  round(used.privateMB),
		Goroutines: int(firstNumberAfter(metrics, "\ngo_goroutines ")),
		Handles:    len(handles),
		WALMB:      round(float64(wal) / megabyte),
		DataMB:     round(float64(data) / megabyte),
	}
}
