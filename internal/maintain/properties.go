package maintain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/laketune/laketune/internal/delta"
)

// setAttempts bounds the retries after other writers' changes of metadata.
const setAttempts = 5

// PropertyOptions describe the changes that SetProperties makes.
type PropertyOptions struct {
	Set   map[string]string
	Unset []string
	// MustExist makes it an error to unset a property that the table lacks.
	MustExist bool
	DryRun    bool
}

// PropertiesResult describes what SetProperties changed.
type PropertiesResult struct {
	// Version is the new commit's or, if nothing was committed, the table's.
	Version   int64            `json:"version"`
	Committed bool             `json:"committed"`
	Changes   []PropertyChange `json:"changes"`
}

// PropertyChange is a property's value before and after. Null means unset.
type PropertyChange struct {
	Key    string  `json:"key"`
	Before *string `json:"before"`
	After  *string `json:"after"`
}

// SetProperties sets and unsets properties in one commit, or in none if the table already has those values.
func SetProperties(ctx context.Context, table delta.Table, options PropertyOptions) (PropertiesResult, error) {
	return retryOnConflict(func() (PropertiesResult, error) { return setOnce(ctx, table, options) })
}

// retryOnConflict calls change until it does not fail with a conflict, at most setAttempts times.
func retryOnConflict[Result any](change func() (Result, error)) (result Result, err error) {
	for range setAttempts {
		result, err = change()
		if !errors.Is(err, delta.ErrConflict) {
			break
		}
	}
	return result, err
}

func setOnce(ctx context.Context, table delta.Table, options PropertyOptions) (PropertiesResult, error) {
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return PropertiesResult{}, err
	}
	if err := snapshot.CheckSupported(delta.OpSetProperties); err != nil {
		return PropertiesResult{}, err
	}
	metadata, err := changedMetadata(snapshot, options)
	if err != nil {
		return PropertiesResult{}, err
	}
	result := PropertiesResult{Version: snapshot.Version, Changes: differences(&snapshot.Metadata, &metadata)}
	if err := checkRetentions(&metadata, result.Changes); err != nil {
		return PropertiesResult{}, err
	}
	if err := checkClusteringStats(snapshot, &metadata, result.Changes); err != nil {
		return PropertiesResult{}, err
	}
	if err := checkOlderDeltaRS(ctx, snapshot, &metadata, result.Changes); err != nil {
		return PropertiesResult{}, err
	}
	if len(result.Changes) == 0 || options.DryRun {
		return result, nil
	}
	transaction, err := propertyTransaction(result.Changes, options.MustExist)
	if err != nil {
		return PropertiesResult{}, err
	}
	transaction.Metadata = &metadata
	result.Version, err = snapshot.Commit(ctx, transaction)
	if err != nil {
		return PropertiesResult{}, err
	}
	result.Committed = true
	return result, nil
}

// changedMetadata returns a copy of the table's metadata with the properties set and unset.
func changedMetadata(snapshot *delta.Snapshot, options PropertyOptions) (metadata delta.Metadata, err error) {
	metadata = snapshot.Metadata
	properties := map[string]string{}
	maps.Copy(properties, metadata.Configuration)
	metadata.Configuration = properties
	wasSet := map[string]bool{}
	for _, given := range slices.Sorted(maps.Keys(options.Set)) {
		key, value, err := checkSet(snapshot, given, options.Set[given])
		if err != nil {
			return metadata, err
		}
		if wasSet[key] {
			return metadata, fmt.Errorf("%s is given twice", key)
		}
		properties[key], wasSet[key] = value, true
		if key == commentKey {
			metadata.Description = &value
			delete(properties, key)
		}
	}
	for _, given := range options.Unset {
		key, err := checkUnset(snapshot, given)
		if err != nil {
			return metadata, err
		}
		if wasSet[key] {
			return metadata, fmt.Errorf("%s cannot be both set and unset", key)
		}
		if _, asGiven := properties[given]; asGiven { // another writer may have stored it in another letter case
			key = given
		}
		if options.MustExist && valueOf(&snapshot.Metadata, key) == nil {
			return metadata, fmt.Errorf("the table has no property %s", key)
		}
		delete(properties, key)
		if key == commentKey {
			metadata.Description = nil
		}
	}
	return metadata, nil
}

// valueOf returns a property, or nil. The comment is the description, unless a writer has stored it as a property.
func valueOf(metadata *delta.Metadata, key string) *string {
	if value, found := metadata.Property(key); found {
		return &value
	}
	if key == commentKey {
		return metadata.Description
	}
	return nil
}

func differences(before, after *delta.Metadata) []PropertyChange {
	keys := slices.AppendSeq([]string{commentKey}, maps.Keys(before.Configuration))
	keys = slices.AppendSeq(keys, maps.Keys(after.Configuration))
	slices.Sort(keys)
	changes := []PropertyChange{}
	for _, key := range slices.Compact(keys) {
		change := PropertyChange{key, valueOf(before, key), valueOf(after, key)}
		descriptionChanged := key == commentKey && !reflect.DeepEqual(before.Description, after.Description)
		if descriptionChanged || !reflect.DeepEqual(change.Before, change.After) {
			changes = append(changes, change)
		}
	}
	return changes
}

func propertyTransaction(changes []PropertyChange, mustExist bool) (delta.Transaction, error) {
	set, unset := map[string]string{}, []string{}
	for _, change := range changes {
		if change.After != nil {
			set[change.Key] = *change.After
		} else {
			unset = append(unset, change.Key)
		}
	}
	if len(set) > 0 {
		text, err := json.Marshal(set)
		return delta.Transaction{Operation: "SET TBLPROPERTIES", Parameters: map[string]string{"properties": string(text)}}, err
	}
	text, err := json.Marshal(unset)
	parameters := map[string]string{"properties": string(text), "ifExists": strconv.FormatBool(!mustExist)}
	return delta.Transaction{Operation: "UNSET TBLPROPERTIES", Parameters: parameters}, err
}
