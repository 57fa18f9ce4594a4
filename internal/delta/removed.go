package delta

import "context"

// RemovedBy returns the remove actions of one commit, including those for files that got a new deletion vector.
func (t Table) RemovedBy(ctx context.Context, version int64) ([]Remove, error) {
	found, err := t.readJSON(ctx, LogFile{Name: commitName(version), Version: version}, &actionParser{}, nil)
	if err != nil {
		return nil, err
	}
	var removed []Remove
	for i := range found.files {
		if file := &found.files[i]; file.removed {
			removed = append(removed, file.Remove)
		}
	}
	return removed, nil
}
