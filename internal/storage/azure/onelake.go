package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/laketune/laketune/internal/auth"
	"github.com/laketune/laketune/internal/onelake"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/object"
	"github.com/laketune/laketune/internal/web"
)

// workspace moves bytes with the Blob API. It lists and deletes with the DFS API, which alone shows shortcuts and
// takes the word that a delete is not recursive.
type workspace struct {
	blobs
	dfs       runtime.Pipeline
	dfsURL    url.URL // of the workspace, with the SAS if there is one
	shortcuts shortcuts
}

// OpenOneLake gives the store for a workspace, and the name of the address in it: /WORKSPACE/ITEM/PATH.
// The query is that of the user's URL, and may be a SAS.
func OpenOneLake(address onelake.Address, query string, signIn *auth.Credential) (storage.Store, string, error) {
	if address.Type == onelake.SQLEndpoint {
		return nil, "", errors.New("the link is that of a SQL analytics endpoint, which holds no files: copy the link of its lakehouse")
	}
	way := access{sas: sasIn(query)}
	if way.sas == "" {
		way.signIn = signIn
	}
	endpoint, inside := strings.TrimSuffix(variable("LAKETUNE_ONELAKE_ENDPOINT"), "/"), "/"+url.PathEscape(address.Workspace)
	client, err := way.open(cmp.Or(endpoint, address.BlobEndpoint()) + inside)
	if err != nil {
		return nil, "", err
	}
	dfsURL, err := url.Parse(cmp.Or(endpoint, address.DFSEndpoint()) + inside)
	if err != nil {
		return nil, "", errors.New("LAKETUNE_ONELAKE_ENDPOINT is not a URL")
	}
	dfsURL.RawQuery = way.sas
	advice := way.advice("reading needs the workspace role Contributor or the item's permission ReadAll, and changing tables needs Contributor",
		"there is no workspace "+address.Workspace+" that this identity can see: check the URL and --tenant")
	w := &workspace{
		blobs: blobs{client, advice}, dfsURL: *dfsURL,
		dfs: runtime.NewPipeline("laketune", "", runtime.PipelineOptions{}, new(way.clientOptions())),
	}
	options := object.Options{
		Top: "/" + address.Workspace,
		Location: func(key string) string {
			at := address
			at.Item, at.Path, _ = strings.Cut(key, "/")
			return at.String()
		},
		Resolve: func(location web.Location) (string, bool) { return resolve(address, location) },
		Guard:   w.refuseShortcuts,
	}
	return object.New(w, options), options.Name(path.Join(address.Item, address.Path)), nil
}

// resolve cannot match a name with an id, so such a URL counts as being in another store.
func resolve(own onelake.Address, location web.Location) (string, bool) {
	other, err := onelake.At(location)
	if strings.EqualFold(other.Item, own.Item) {
		other.Item = own.Item
	}
	return path.Join(other.Item, other.Path), err == nil && strings.EqualFold(other.Workspace, own.Workspace)
}

func (w *workspace) call(ctx context.Context, method, key string, query url.Values) (*http.Response, error) {
	to := w.dfsURL
	if key != "" {
		to.Path, to.RawPath = to.Path+"/"+key, ""
	}
	// A plus is a space only to some servers.
	to.RawQuery = strings.Trim(strings.ReplaceAll(query.Encode(), "+", "%20")+"&"+to.RawQuery, "&")
	request, err := runtime.NewRequest(ctx, method, to.String())
	if err != nil {
		return nil, err
	}
	response, err := w.dfs.Do(request)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = w.advice.explain(runtime.NewResponseError(response))
	}
	return response, err
}

// loose is a number or a boolean, which the DFS API may or may not put in quotes.
type loose string

func (l *loose) UnmarshalJSON(text []byte) error {
	*l = loose(strings.ToLower(strings.Trim(string(text), `"`)))
	return nil
}

func (w *workspace) List(ctx context.Context, prefix, _, token string) (page object.Page, err error) {
	folder := strings.TrimSuffix(prefix, "/")
	query := url.Values{"resource": {"filesystem"}, "recursive": {"false"}, "getShortcutMetadata": {"true"}}
	if folder != "" {
		query.Set("directory", folder)
	}
	if token != "" {
		query.Set("continuation", token)
	}
	response, err := w.call(ctx, http.MethodGet, "", query)
	if err != nil {
		return page, err
	}
	var listed *struct {
		ContinuationToken string
		Paths             []struct {
			Name, LastModified                     string
			ContentLength, IsDirectory, IsShortcut loose
		}
	}
	if err := runtime.UnmarshalAsJSON(response, &listed); err != nil {
		return page, fmt.Errorf("the listing is not OneLake's: %w", err)
	}
	if listed == nil {
		return page, object.ErrNoListing
	}
	page.Entries = []storage.Entry{{}} // The folder exists.
	page.Next = cmp.Or(response.Header.Get("x-ms-continuation"), listed.ContinuationToken)
	page.Date, _ = http.ParseTime(response.Header.Get("Date"))
	for _, found := range listed.Paths {
		if strings.EqualFold(found.Name, folder) { // The listing of a file is that file.
			return object.Page{}, nil
		}
		entry := storage.Entry{Name: path.Base(found.Name)}
		entry.Size, _ = strconv.ParseInt(string(found.ContentLength), 10, 64)
		entry.Modified, _ = http.ParseTime(found.LastModified) // A file of unknown age is never vacuumed.
		if found.IsShortcut == "true" {
			entry.Kind = storage.KindLink
		} else if found.IsDirectory == "true" {
			entry.Kind = storage.KindFolder
		}
		page.Entries = append(page.Entries, entry)
	}
	w.shortcuts.learn(folder, page)
	return page, nil
}

func (w *workspace) Delete(ctx context.Context, key string) error {
	_, err := w.call(ctx, http.MethodDelete, key, url.Values{"recursive": {"false"}})
	return err
}
