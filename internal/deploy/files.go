package deploy

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/laketune/laketune/internal/fabric/definition"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/target"
)

const (
	recordName    = "deployment.json"
	recordVersion = 1
)

// deploymentRecord lists the files and schedules that laketune deployed. Nothing else tells them from the user's.
type deploymentRecord struct {
	Version int `json:"laketune_deployment"`
	// Files has the SHA-256 of what was uploaded under each name. It has two while a file is being replaced.
	Files     map[string][]string        `json:"files"`
	Wheel     string                     `json:"wheel"`
	Schedules map[definition.Role]string `json:"schedules"`
}

// deployedFiles is the lakehouse's folder for laketune.
type deployedFiles struct {
	store  storage.Store
	folder string
	// record has no version until it has been stored.
	record deploymentRecord
}

func openDeployedFiles(ctx context.Context, access target.Access, location string) (f *deployedFiles, err error) {
	f = &deployedFiles{}
	f.store, f.folder, err = access.Open(location)
	if err != nil {
		return nil, err
	}
	content, exists, err := readIfExists(ctx, f.store, path.Join(f.folder, recordName))
	if err != nil {
		return nil, err
	}
	if exists {
		err = json.Unmarshal(content, &f.record)
	}
	if exists && (err != nil || f.record.Version != recordVersion) {
		return nil, refusal.New("%s/%s is not a record that this laketune can read, so nothing was changed: upgrade laketune, or move the file away",
			definition.Folder, recordName)
	}
	if f.record.Files == nil {
		f.record.Files = map[string][]string{}
	}
	if f.record.Schedules == nil {
		f.record.Schedules = map[definition.Role]string{}
	}
	return f, nil
}

func readIfExists(ctx context.Context, store storage.Store, name string) (content []byte, exists bool, err error) {
	content, err = store.Read(ctx, name, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return content, err == nil, err
}

func checksum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (f *deployedFiles) save(ctx context.Context) error {
	f.record.Version = recordVersion
	content, _ := json.MarshalIndent(f.record, "", "  ")
	return f.store.Replace(ctx, path.Join(f.folder, recordName), append(content, '\n'))
}

func fileChange(name string, change Change) Deployed {
	return Deployed{Kind: "File", Name: definition.Folder + "/" + name, Change: change}
}

// uploadSteps returns a step for each file. It refuses to replace a file that laketune did not upload.
func (f *deployedFiles) uploadSteps(ctx context.Context, files uploads) (steps []deployStep, err error) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		old, exists, err := readIfExists(ctx, f.store, path.Join(f.folder, name))
		if err != nil {
			return nil, err
		}
		step := deployStep{Deployed: fileChange(name, Created)}
		sums := []string{checksum(files[name])}
		switch {
		case exists && bytes.Equal(old, files[name]):
			step.Change = Unchanged
		case exists && !slices.Contains(f.record.Files[name], checksum(old)):
			return nil, refusal.New("%s was not deployed as it is now, so nothing was changed: deploy a copy of it, or move it away", step.Name)
		case exists:
			step.Change = Updated
			sums = append(sums, checksum(old))
		}
		isWheel := name != policyUpload
		if step.Change != Unchanged || isWheel && name != f.record.Wheel || len(f.record.Files[name]) > 1 {
			step.do = func(ctx context.Context) error {
				if step.Change != Unchanged {
					if err := f.upload(ctx, name, files[name], sums); err != nil {
						return err
					}
				}
				if f.record.Files[name] != nil { // A file that the user uploaded stays theirs.
					f.record.Files[name] = sums[:1]
				}
				if isWheel {
					f.record.Wheel = name
				}
				return f.save(ctx)
			}
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// upload records a file and then writes it, so that an interruption leaves no file that looks like the user's.
func (f *deployedFiles) upload(ctx context.Context, name string, content []byte, sums []string) error {
	f.record.Files[name] = sums
	if err := f.save(ctx); err != nil {
		return err
	}
	return f.store.Replace(ctx, path.Join(f.folder, name), content)
}

// deleteSteps returns the steps that delete the deployed files, except those in keep. A file that has been edited since
// is the user's, and stays.
func (f *deployedFiles) deleteSteps(ctx context.Context, keep ...string) (steps []deployStep, err error) {
	for _, name := range slices.Sorted(maps.Keys(f.record.Files)) {
		// Anyone who can write the lakehouse's files can write the record.
		if slices.Contains(keep, name) || name != policyUpload && !wheelPattern.MatchString(name) {
			continue
		}
		switch content, exists, err := readIfExists(ctx, f.store, path.Join(f.folder, name)); {
		case err != nil:
			return nil, err
		case exists && slices.Contains(f.record.Files[name], checksum(content)):
			steps = append(steps, deployStep{fileChange(name, Deleted), func(ctx context.Context) error {
				if err := f.store.Delete(ctx, path.Join(f.folder, name)); err != nil {
					return err
				}
				delete(f.record.Files, name)
				return f.save(ctx)
			}})
		case exists:
			kept := fileChange(name, Kept)
			kept.Detail = "it has been changed since it was deployed"
			steps = append(steps, deployStep{Deployed: kept})
		}
	}
	return steps, nil
}

// deleteRecordSteps returns the step that deletes the record, if there is one.
func (f *deployedFiles) deleteRecordSteps() []deployStep {
	if f.record.Version == 0 {
		return nil
	}
	return []deployStep{{fileChange(recordName, Deleted), func(ctx context.Context) error {
		return f.store.Delete(ctx, path.Join(f.folder, recordName))
	}}}
}
