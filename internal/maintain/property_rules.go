package maintain

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/sql"
)

const (
	fileRetentionKey = "delta.deletedFileRetentionDuration"
	logRetentionKey  = "delta.logRetentionDuration"
	statsColumnsKey  = "delta.dataSkippingStatsColumns"
	statsCountKey    = "delta.dataSkippingNumIndexedCols"
)

// valueRule gives a value as Spark reads it, or says what is wrong with it.
type valueRule func(snapshot *delta.Snapshot, value string) (string, error)

// tunable has the Delta properties that never need a change of protocol or a backfill.
var tunable = map[string]valueRule{
	"delta.autoOptimize.autoCompact":       flagValue,
	"delta.autoOptimize.optimizeWrite":     flagValue,
	"delta.parquet.vorder.enabled":         flagValue,
	"delta.enableExpiredLogCleanup":        flagValue,
	"delta.targetFileSize":                 sizeValue,
	fileRetentionKey:                       intervalValue,
	logRetentionKey:                        intervalValue,
	"delta.checkpointInterval":             integerValue(1),
	statsCountKey:                          integerValue(-1),
	"delta.dataSkippingStringPrefixLength": integerValue(0),
	statsColumnsKey:                        statsColumnsValue,
}

// findRule gives a key its usual letter case. The rule is nil for a user's own property.
func findRule(given string) (key string, rule valueRule, allowed bool) {
	given = strings.TrimSpace(given)
	for key, rule := range tunable {
		if strings.EqualFold(key, given) {
			return key, rule, true
		}
	}
	return given, nil, !strings.HasPrefix(strings.ToLower(given), "delta.")
}

func checkSet(snapshot *delta.Snapshot, given, value string) (string, string, error) {
	key, rule, allowed := findRule(given)
	switch {
	case !allowed:
		return "", "", refuseProperty(snapshot, key, "SET TBLPROPERTIES ("+sqlString(key)+" = "+sqlString(value)+")")
	case key == "" || !utf8.ValidString(key) || !utf8.ValidString(value):
		return "", "", errors.New("a property needs a name, and both it and the value must be UTF-8")
	case rule == nil:
		return key, value, nil
	}
	checked, err := rule(snapshot, strings.TrimSpace(value))
	if err != nil {
		return "", "", fmt.Errorf("%s cannot be %q: %w", key, value, err)
	}
	return key, checked, nil
}

func checkUnset(snapshot *delta.Snapshot, given string) (string, error) {
	key, _, allowed := findRule(given)
	if !allowed {
		return "", refuseProperty(snapshot, key, "UNSET TBLPROPERTIES ("+sqlString(key)+")")
	}
	return key, nil
}

func refuseProperty(snapshot *delta.Snapshot, key, clause string) error {
	return refusal.New("laketune changes only the Delta properties that tune a table, and %s may need a new protocol or "+
		"a backfill. %s", key, alterInSpark(snapshot, clause))
}

func alterInSpark(snapshot *delta.Snapshot, clause string) string {
	return sql.Advice("In Spark, run: ALTER TABLE delta." + sql.QuoteName(snapshot.Table.Location()) + " " + clause)
}

func sqlString(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'"
}

func flagValue(_ *delta.Snapshot, value string) (string, error) {
	if value = strings.ToLower(value); value != "true" && value != "false" {
		return "", errors.New("expected true or false")
	}
	return value, nil
}

// sizeValue gives plain bytes, the one spelling that delta-rs and Spark both read.
func sizeValue(_ *delta.Snapshot, value string) (string, error) {
	size, err := policy.ParseSize(value)
	return strconv.FormatInt(size, 10), err
}

func integerValue(lowest int64) valueRule {
	return func(_ *delta.Snapshot, value string) (string, error) {
		number, err := strconv.ParseInt(value, 10, 32)
		if err != nil || number < lowest {
			return "", fmt.Errorf("expected a whole number from %d to %d", lowest, math.MaxInt32)
		}
		return strconv.FormatInt(number, 10), nil
	}
}

// intervalValue gives "interval", one number and one unit, which is all that delta-rs reads.
func intervalValue(_ *delta.Snapshot, value string) (string, error) {
	span, err := policy.ParseDuration(value)
	if err != nil {
		return "", err
	}
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"days", day}, {"hours", time.Hour}, {"minutes", time.Minute}, {"seconds", time.Second}} {
		if span%unit.length == 0 {
			return fmt.Sprintf("interval %d %s", span/unit.length, unit.name), nil
		}
	}
	return "", errors.New("expected whole seconds")
}

// statsColumnsValue rejects what Spark would, since its next write would fail on it.
func statsColumnsValue(snapshot *delta.Snapshot, value string) (string, error) {
	columns, err := delta.ParseColumnList(value)
	if err != nil {
		return "", err
	}
	var seen []string
	for _, column := range columns {
		name, field := strings.Join(column, "."), &delta.Field{Type: snapshot.Schema}
		for _, step := range column {
			if field = field.Type.Field(step); field == nil {
				return "", fmt.Errorf("the table has no column %s", name)
			}
		}
		id := strings.ToLower(strings.Join(column, "\x00")) + "\x00"
		switch kind := field.Type.Kind; {
		case len(column) == 1 && snapshot.IsPartitionColumn(field.Name):
			return "", fmt.Errorf("%s is a partition column, which has no statistics", name)
		case kind == delta.Boolean || kind == delta.Binary || kind != delta.Struct && field.Type.ParquetLeaf() == nil:
			return "", fmt.Errorf("%s has the type %s, by which files cannot be skipped", name, field.Type.Name)
		case slices.ContainsFunc(seen, func(other string) bool { return strings.HasPrefix(id, other) || strings.HasPrefix(other, id) }):
			return "", fmt.Errorf("%s is named twice", name)
		}
		seen = append(seen, id)
	}
	return value, nil
}

// checkRetentions keeps the commits that date a removed file for as long as the file itself.
func checkRetentions(metadata *delta.Metadata, changes []PropertyChange) error {
	if !changesAny(changes, fileRetentionKey, logRetentionKey) {
		return nil
	}
	files, filesErr := metadata.DeletedFileRetention()
	log, logErr := metadata.LogRetention()
	if err := cmp.Or(filesErr, logErr); err != nil || log >= files {
		return err
	}
	return refusal.New("%s (%s) must be at least %s (%s): set both", logRetentionKey, hours(log), fileRetentionKey, hours(files))
}

// checkClusteringStats keeps the statistics that the protocol requires of clustering columns. Spark writes only those
// that the properties choose.
func checkClusteringStats(snapshot *delta.Snapshot, metadata *delta.Metadata, changes []PropertyChange) error {
	order, _ := layout.Clustering(snapshot) // Columns that cannot be used have nothing to lose.
	if order == nil || !changesAny(changes, statsColumnsKey, statsCountKey) {
		return nil
	}
	unclustered := *snapshot
	unclustered.Metadata, unclustered.Domains = *metadata, nil
	leaves, err := unclustered.StatsLeaves()
	for _, column := range order.Columns {
		if err == nil && !slices.ContainsFunc(leaves, func(leaf delta.StatsLeaf) bool { return slices.Equal(leaf.Path, column.Physical) }) {
			err = refusal.New("the table is clustered by %s, which must keep its statistics: name it in %s", column, statsColumnsKey)
		}
	}
	return err
}

func changesAny(changes []PropertyChange, keys ...string) bool {
	return slices.ContainsFunc(changes, func(change PropertyChange) bool { return slices.Contains(keys, change.Key) })
}
