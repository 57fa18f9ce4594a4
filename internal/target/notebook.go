package target

import (
	"net/url"
	"os"
	"path"
	"strings"
)

const defaultMount = "/lakehouse/default"

// Unmounted returns the OneLake URL for a path in a notebook's default lakehouse, whose address the Python package puts
// in LAKETUNE_DEFAULT_LAKEHOUSE. Any other location is returned unchanged.
func Unmounted(location string) string {
	lakehouse := os.Getenv("LAKETUNE_DEFAULT_LAKEHOUSE")
	if lakehouse == "" {
		return location
	}
	name := location
	if first, _, _ := strings.Cut(location, "/"); first == tablesFolder || first == "Files" { // Spark resolves these against the default lakehouse.
		name = defaultMount + "/" + location
	} else if uri, err := url.Parse(location); err == nil && uri.Scheme == "file" && uri.Host == "" && !strings.ContainsAny(location, "?#") {
		name = uri.Path
	}
	below, inside := strings.CutPrefix(path.Clean(name)+"/", defaultMount+"/")
	if !inside {
		return location
	}
	return strings.TrimSuffix(strings.TrimSuffix(lakehouse, "/")+(&url.URL{Path: "/" + below}).EscapedPath(), "/")
}
