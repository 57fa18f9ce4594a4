package local

import (
	"net/url"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// Name returns the store's name for an operating system path, which may be relative.
func Name(osPath string) (string, error) {
	absolute, err := filepath.Abs(osPath)
	return nameOf(absolute), err
}

// nameOf returns the store's name for an absolute path. It keeps the backslashes of a volume such as \\server\share,
// since path.Join would collapse two slashes into one.
func nameOf(osPath string) string {
	volume := filepath.VolumeName(osPath)
	below := path.Clean("/" + filepath.ToSlash(osPath[len(volume):]))
	if len(volume) == len("C:") {
		volume = strings.ToUpper(volume)
	}
	return volume + below
}

// osPathOf returns the operating system path for a name. It restores the slash that package path drops from C:/, since
// C: alone means the drive's current folder.
func osPathOf(name string) string {
	if name != "" && name == filepath.VolumeName(name) {
		name += "/"
	}
	return filepath.FromSlash(name)
}

func (*store) Location(name string) string { return osPathOf(name) }

func (*store) Resolve(uri *url.URL) (string, bool) {
	if uri.Scheme != "" && !strings.EqualFold(uri.Scheme, "file") || uri.User != nil || !path.IsAbs(uri.Path) {
		return "", false
	}
	switch isHere := uri.Host == "" || strings.EqualFold(uri.Host, "localhost"); {
	case !isHere && runtime.GOOS != "windows":
		return "", false
	case isHere && len(filepath.VolumeName(uri.Path[1:])) == len("C:"): // file:/C:/table
		return nameOf(uri.Path[1:]), true
	case isHere: // Also file:////server/share/table
		return nameOf(uri.Path), true
	case filepath.VolumeName(uri.Host) == uri.Host: // file://C:/table
		return nameOf(uri.Host + uri.Path), true
	default:
		return nameOf("//" + uri.Host + uri.Path), true
	}
}
