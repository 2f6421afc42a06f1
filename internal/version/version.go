// Package version tells which release a binary is.
package version

import "runtime/debug"

// version is set by the linker in release builds.
var version string

// String returns the release that the linker named, else the module version that `go install` recorded, else "devel".
func String() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
