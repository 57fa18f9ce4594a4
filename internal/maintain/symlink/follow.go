package symlink

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
)

const (
	// enabledProperty makes Spark write the manifests of the partitions that each commit changes.
	enabledProperty = "delta.compatibility.symlinkFormatManifest.enabled"
	manifestName    = "manifest"
	nullPartition   = "__HIVE_DEFAULT_PARTITION__"
	// maxRounds bounds how often the manifests are written again because another writer has committed meanwhile.
	maxRounds = 5
)

// Follow updates a table's manifests after a rewrite of the snapshot's files has been committed. sparkPath is the
// table's folder in Hadoop's notation.
//
// If enabledProperty is set, the manifests of the rewritten partitions are regenerated from the live files, as after a
// Spark commit. Otherwise they are a state that someone chose to publish, and one is changed only if the new files hold
// exactly the rows of files that it lists. An unchanged manifest still yields the same rows, because vacuum keeps its
// files.
func Follow(ctx context.Context, snapshot *delta.Snapshot, sparkPath string, removed, added []delta.Add) error {
	if len(removed) == 0 || snapshot.MappingMode() != delta.MappingNone { // Such readers know nothing of column mapping.
		return nil
	}
	ctx = context.WithoutCancel(ctx) // The rewrite is committed, and this is its last step.
	u := &update{table: snapshot.Table, sparkPath: sparkPath, columns: snapshot.PartitionFields(), existing: map[string][]string{}}
	u.byPartition = map[string]string{}
	err := readAll(ctx, u.table, func(name string, lines []string) {
		u.existing[name] = lines
		u.byPartition[unescaped(name)] = name
	})
	switch {
	case err != nil:
	case snapshot.Metadata.Enabled(enabledProperty):
		err = u.generate(ctx, removed)
	case len(u.existing) > 0:
		err = u.write(ctx, u.substitute(removed, added))
	}
	if err != nil {
		return fmt.Errorf("the rewrite is committed, but symlink manifests still list the files that it replaced: %w", err)
	}
	return nil
}

// update holds the state of one call of Follow.
type update struct {
	table     delta.Table
	sparkPath string
	columns   []delta.Field
	// existing holds the lines of each manifest, by its name in the store.
	existing map[string][]string
	// byPartition holds those names by their unescaped form. delta-rs escapes more of a partition value than Spark does.
	byPartition map[string]string
}

func unescaped(name string) string {
	root, partition, _ := strings.Cut(name, Folder+"/")
	if decoded, err := url.PathUnescape(partition); err == nil {
		return root + decoded
	}
	return name
}

// manifestFor returns the name of the manifest for a file's partition. As in Spark, it depends on the partition values
// and not on the file's location.
func (u *update) manifestFor(file *delta.Add) string {
	name := path.Join(u.table.Root, Folder)
	for _, column := range u.columns {
		value := nullPartition
		if given := file.PartitionValues[column.PhysicalName]; given != nil && *given != "" {
			value = strings.TrimSuffix(delta.PartitionFolderPrefix(*given), "=") // Values are escaped as names are.
		}
		name = path.Join(name, delta.PartitionFolderPrefix(column.Name)+value)
	}
	name = path.Join(name, manifestName)
	if _, exists := u.existing[name]; exists {
		return name
	}
	return cmp.Or(u.byPartition[unescaped(name)], name)
}

// lineFor returns a file's manifest line: its decoded path, under folder unless it is absolute.
func lineFor(folder string, file *delta.Add) string {
	decoded, err := url.PathUnescape(file.Path)
	if err != nil {
		decoded = file.Path
	}
	if first, _, nested := strings.Cut(file.Path, "/"); nested && (first == "" || strings.HasSuffix(first, ":")) {
		return decoded
	}
	return folder + "/" + decoded
}

// ownFolder returns the table's folder as Spark writes it in a manifest.
func (u *update) ownFolder() string {
	if u.table.Store.Remote() {
		return u.sparkPath
	}
	return "file:" + path.Join("/", filepath.ToSlash(u.sparkPath))
}

// folderIn returns the folder under which a manifest's lines list the files, or false if they list none of them.
func folderIn(lines []string, files []delta.Add) (string, bool) {
	byBaseName := map[string]string{}
	for _, line := range lines {
		byBaseName[path.Base(line)] = line
	}
	for i := range files {
		ending := lineFor("", &files[i])
		if folder, found := strings.CutSuffix(byBaseName[path.Base(ending)], ending); found && folder != "" {
			return folder, true
		}
	}
	return "", false
}

// isOwnFolder reports whether a folder from a manifest is the table's own, and whether that could be determined. The
// manifests of a copied table name the original's folder, which does not hold the new files.
func (u *update) isOwnFolder(folder string) (isOwn, known bool) {
	if folder == u.ownFolder() {
		return true, true
	}
	name, err := u.table.FileName(strings.NewReplacer("%", "%25", "#", "%23", "?", "%3F").Replace(folder))
	if err != nil {
		return false, false
	}
	if u.table.Store.Remote() {
		return name == u.table.Root, true
	}
	named, namedErr := os.Stat(u.table.Store.Location(name))
	own, ownErr := os.Stat(u.table.Location())
	return namedErr == nil && ownErr == nil && os.SameFile(named, own), true
}

func (u *update) byManifest(files []delta.Add) map[string][]delta.Add {
	grouped := map[string][]delta.Add{}
	for i := range files {
		name := u.manifestFor(&files[i])
		grouped[name] = append(grouped[name], files[i])
	}
	return grouped
}

// substitute returns the manifests that list all the removed files of their partition, with the added ones instead.
func (u *update) substitute(removed, added []delta.Add) map[string][]string {
	changed := map[string][]string{}
	replacements := u.byManifest(added)
	for name, files := range u.byManifest(removed) {
		folder, listed := folderIn(u.existing[name], files)
		if !listed || slices.ContainsFunc(files, func(file delta.Add) bool { return file.DeletionVector != nil }) {
			continue
		}
		gone := map[string]bool{}
		for i := range files {
			gone[lineFor(folder, &files[i])] = true
		}
		lines := slices.DeleteFunc(slices.Clone(u.existing[name]), func(line string) bool { return gone[line] })
		if isOwn, _ := u.isOwnFolder(folder); !isOwn || len(u.existing[name])-len(lines) != len(files) {
			continue
		}
		for i := range replacements[name] {
			lines = append(lines, lineFor(folder, &replacements[name][i]))
		}
		changed[name] = lines
	}
	return changed
}

// generate rewrites the manifests of the removed files' partitions from the live files, or writes all manifests if
// there are none yet. It repeats until the result stops changing, so that it does not leave an older manifest in place
// of another writer's.
func (u *update) generate(ctx context.Context, removed []delta.Add) error {
	folders := map[string]string{} // of the manifests to write
	for name, files := range u.byManifest(removed) {
		folder, listed := folderIn(u.existing[name], files)
		switch isOwn, known := u.isOwnFolder(folder); {
		case listed && isOwn:
			folders[name] = folder
		case !listed || known:
			folders[name] = u.ownFolder()
		} // Otherwise its readers use a path to the table that cannot be verified.
	}
	var written map[string][]string
	for range maxRounds {
		wanted, err := u.listLive(ctx, folders)
		if err != nil || maps.EqualFunc(wanted, written, slices.Equal) {
			return err
		}
		if err := u.write(ctx, wanted); err != nil {
			return err
		}
		written = wanted
	}
	return nil
}

// listLive returns the lines of some manifests at the latest version. It leaves out a partition with deletion vectors,
// whose deleted rows such readers would show.
func (u *update) listLive(ctx context.Context, folders map[string]string) (map[string][]string, error) {
	snapshot, err := u.table.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	manifests := map[string][]string{}
	masked := map[string]bool{}
	ownFolder := u.ownFolder()
	for name := range folders {
		manifests[name] = nil
	}
	err = snapshot.Files(ctx, delta.WithPath|delta.WithPartitionValues, func(file *delta.Add) error {
		name := u.manifestFor(file)
		folder, wanted := folders[name]
		if !wanted && len(u.existing) == 0 {
			folder, wanted = ownFolder, true
		}
		if wanted {
			manifests[name] = append(manifests[name], lineFor(folder, file))
			masked[name] = masked[name] || file.DeletionVector != nil
		}
		return nil
	})
	for name, lines := range manifests {
		slices.Sort(lines)
		if masked[name] {
			delete(manifests, name)
		}
	}
	return manifests, err
}

func (u *update) write(ctx context.Context, manifests map[string][]string) error {
	group, ctx := bug.WithContext(ctx)
	group.SetLimit(u.table.Parallelism())
	for name, lines := range manifests {
		group.Go(func() error {
			var content []byte
			for _, line := range lines {
				content = append(append(content, line...), '\n')
			}
			return u.table.Store.Replace(ctx, name, content)
		})
	}
	return group.Wait()
}
