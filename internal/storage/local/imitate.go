package local

import (
	"os"
	"path/filepath"
)

// Imitate implements storage.Imitator. Folders that exist already stay as they are.
func (s *store) Imitate(name, like string) {
	if !copiesAccess {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	folder, original := filepath.Dir(osPathOf(name)), filepath.Clean(osPathOf(like))
	if exists(folder) {
		return
	}
	s.models[folder] = modelAt(original)
	table := tableAround(filepath.Dir(original))
	for ; !exists(folder); folder = filepath.Dir(folder) {
		if original != table {
			original = filepath.Dir(original)
		}
		s.folderModels[folder] = modelAt(original)
	}
}

func exists(osPath string) bool {
	_, err := os.Stat(osPath)
	return !os.IsNotExist(err)
}

// modelAt returns a file or a folder as a model, or nil if it cannot be read.
func modelAt(osPath string) *model {
	info, err := os.Stat(osPath)
	if err != nil {
		return nil
	}
	return &model{info, readACL(osPath)}
}
