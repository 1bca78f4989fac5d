// Package build tells which build of the program this is.
package build

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// Version is set by the release build.
var Version = "0.1.0-dev"

// Describe is the version with the commit, if it is known, the compiler and the system.
func Describe() string {
	var commit string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = fmt.Sprintf("%.12s, ", setting.Value)
			}
		}
	}
	return fmt.Sprintf("vikingbot %s (%s%s, %s/%s)", Version, commit, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
