package local

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	// logFolder is the subfolder that marks a table.
	logFolder = "_delta_log"
	// sampledEntries is how many entries of a folder are read, and comparedEntries how many files or folders are
	// compared.
	sampledEntries  = 64
	comparedEntries = 8
	// searchedFolders bounds the search for a file below one folder.
	searchedFolders = 32
)

// model is an existing file or folder from which a new one copies its owner, group and permissions.
type model struct {
	info fs.FileInfo
	acl  accessList
}

// tableAround returns the folder of the table that holds a folder, or "" if there is none.
func tableAround(folder string) string {
	for {
		if _, err := os.Stat(filepath.Join(folder, logFolder)); err == nil {
			return folder
		}
		parent := filepath.Dir(folder)
		if parent == folder {
			return ""
		}
		folder = parent
	}
}

// modelForFile returns the model for a new file in a folder: a sibling file, or else the nearest file in the table. It
// returns nil outside a table, where the umask applies.
func modelForFile(folder string) *model {
	table := tableAround(folder)
	if table == "" {
		return nil
	}
	for {
		budget := searchedFolders
		found := fileAtOrBelow(folder, &budget)
		if found != nil {
			return found
		}
		if folder == table {
			logs, _ := sample(filepath.Join(table, logFolder))
			return typical(filepath.Join(table, logFolder), logs)
		}
		folder = filepath.Dir(folder)
	}
}

func fileAtOrBelow(folder string, budget *int) *model {
	*budget--
	files, folders := sample(folder)
	found := typical(folder, files)
	for _, name := range folders {
		if found == nil && *budget > 0 && name != logFolder {
			found = fileAtOrBelow(filepath.Join(folder, name), budget)
		}
	}
	return found
}

// modelForFolder returns the model for a new folder: a folder beside it, or else its parent. It returns nil outside a table.
func modelForFolder(parent string) *model {
	if tableAround(parent) == "" {
		return nil
	}
	_, folders := sample(parent)
	if found := typical(parent, folders); found != nil {
		return found
	}
	return modelAt(parent)
}

// sample returns the names of some files and folders in a folder, without hidden ones and links.
func sample(folder string) (files, folders []string) {
	opened, err := os.OpenFile(folder, openToRead, 0)
	if err != nil {
		return nil, nil
	}
	defer opened.Close()
	entries, _ := opened.ReadDir(sampledEntries) // A partial sample is good enough.
	for _, entry := range entries {
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			folders = append(folders, entry.Name())
		case entry.Type().IsRegular():
			files = append(files, entry.Name())
		}
	}
	return files, folders
}

// access is a file's owner, group and mode.
type access struct {
	user, group int
	mode        fs.FileMode
}

// typical returns the entry with the most common access, or the more restrictive one in a tie. It prefers entries that
// belong to the folder's owner, since the others may have been left by a job under another account.
func typical(folder string, names []string) *model {
	if len(names) == 0 {
		return nil
	}
	folderInfo, err := os.Stat(folder)
	if err != nil {
		return nil
	}
	owner := accessOf(folderInfo).user
	var best fs.FileInfo
	bestScore, counts := 0, map[access]int{}
	for _, name := range names[:min(len(names), comparedEntries)] {
		info, err := os.Lstat(filepath.Join(folder, name))
		if err != nil {
			continue
		}
		found := accessOf(info)
		counts[found]++
		score := counts[found]
		if found.user == owner && owner != superuser {
			score += comparedEntries
		}
		if score > bestScore || score == bestScore && found.mode.Perm() < best.Mode().Perm() {
			best, bestScore = info, score
		}
	}
	if best == nil {
		return nil
	}
	return &model{best, readACL(filepath.Join(folder, best.Name()))}
}

// superuser is root's uid. Root often creates a folder for others to fill, and can access their files anyway.
const superuser = 0

// createLike creates a file with a model's access. Until that is applied, only the creator can open it.
func createLike(osPath string, like *model) (*os.File, error) {
	const flags = os.O_RDWR | os.O_CREATE | os.O_EXCL
	if like == nil {
		return os.OpenFile(osPath, flags, 0o666)
	}
	file, err := os.OpenFile(osPath, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := like.applyTo(file); err != nil {
		_ = file.Close()
		_ = os.Remove(osPath)
		return nil, err
	}
	return file, nil
}

// makeFolderLike makes a folder with a model's access.
func makeFolderLike(osPath string, like *model) error {
	if like == nil {
		return os.Mkdir(osPath, 0o777)
	}
	if err := os.Mkdir(osPath, 0o700); err != nil {
		return err
	}
	folder, err := os.OpenFile(osPath, openOwnFolder, 0)
	if err == nil {
		defer folder.Close()
		err = like.applyTo(folder)
	}
	if err != nil {
		_ = os.Remove(osPath)
	}
	return err
}
