// Package source opens what the diagnoses take as input: files in any store, standard input and fabric:// addresses.
package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/laketune/laketune/internal/auth"
	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/textfile"
	"github.com/laketune/laketune/internal/units"
)

const (
	// Stdin is the location that means standard input.
	Stdin = "-"
	// FabricScheme starts the address of something that is fetched from Fabric's API.
	FabricScheme = "fabric://"
)

// ReadText returns the text of a file in any store, or of standard input, as UTF-8. It fails above limit bytes.
func ReadText(ctx context.Context, access target.Access, location string, limit int64) ([]byte, error) {
	text, err := readText(ctx, access, location, limit)
	if errors.Is(err, textfile.ErrTooLarge) {
		return nil, fmt.Errorf("it is larger than %s", units.Size(limit))
	}
	return text, err
}

func readText(ctx context.Context, access target.Access, location string, limit int64) ([]byte, error) {
	if location == Stdin {
		return textfile.Read(os.Stdin, limit)
	}
	store, name, err := access.Open(location)
	if err != nil {
		return nil, err
	}
	file, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Size() > limit {
		return nil, textfile.ErrTooLarge
	}
	// The file is read in one call, because each call is a request on a remote store.
	content := make([]byte, file.Size())
	n, err := file.ReadAt(content, 0)
	if n < len(content) {
		return nil, cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return textfile.Read(bytes.NewReader(content), limit)
}

// FabricAddress is fabric://WORKSPACE/NAME. Either part may be empty.
type FabricAddress struct {
	Workspace, Name string
}

// ParseFabricAddress returns the parts of a location, and false if it does not start with FabricScheme.
func ParseFabricAddress(location string) (FabricAddress, bool) {
	location = strings.TrimSpace(location)
	if !strings.HasPrefix(strings.ToLower(location), FabricScheme) {
		return FabricAddress{}, false
	}
	workspace, name, _ := strings.Cut(strings.TrimSuffix(location[len(FabricScheme):], "/"), "/")
	return FabricAddress{Workspace: workspace, Name: name}, true
}

// FabricClient returns a client that signs in as the access says, or else in the default way.
func FabricClient(access target.Access) (*fabric.Client, error) {
	return fabric.FromEnvironment(cmp.Or(access.SignIn, &auth.Credential{}))
}

// FindCapacity returns the capacity that has a name or an id, in any letter case.
func FindCapacity(ctx context.Context, client *fabric.Client, nameOrID string) (fabric.Capacity, error) {
	all, err := client.Capacities(ctx)
	for _, candidate := range all {
		if strings.EqualFold(candidate.ID, nameOrID) || strings.EqualFold(candidate.DisplayName, nameOrID) {
			return candidate, nil
		}
	}
	return fabric.Capacity{}, cmp.Or(err, fmt.Errorf("this identity cannot see the capacity %s", nameOrID))
}

// Notes are sentences for the user about what was assumed or left out.
type Notes []string

// Unreadable adds a note that something optional could not be read. It does nothing if err is nil.
func (n *Notes) Unreadable(what string, err error) {
	if err != nil {
		*n = append(*n, fmt.Sprintf("Could not read %s: %v.", what, err))
	}
}
