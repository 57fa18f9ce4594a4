// Package version names this release.
package version

import "runtime/debug"

// Number is the one place that holds it: the archives and the wheels read it from this line.
const Number = "0.1.0"

// Commit returns the short hash of the commit that the binary was built from, marked if the checkout had changes.
// It returns "unknown" for a build outside a Git checkout.
func Commit() string {
	const shortHash = 7
	commit, suffix := "unknown", ""
	info, _ := debug.ReadBuildInfo()
	if info == nil {
		return commit
	}
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = setting.Value[:min(len(setting.Value), shortHash)]
		case setting.Key == "vcs.modified" && setting.Value == "true":
			suffix = "-dirty"
		}
	}
	return commit + suffix
}
