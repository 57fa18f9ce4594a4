package settings

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/laketune/laketune/internal/policy"
)

const (
	databricks = "spark.databricks.delta."
	microsoft  = "spark.microsoft.delta."

	profileKey          = "spark.fabric.resourceProfile"
	vOrderKey           = "spark.sql.parquet.vorder.default"
	optimizeWriteKey    = databricks + "optimizeWrite.enabled"
	binSizeKey          = databricks + "optimizeWrite.binSize"
	partitionedWriteKey = databricks + "optimizeWrite.partitioned.enabled"
	autoCompactKey      = databricks + "autoCompact.enabled"
	optimizeMinKey      = databricks + "optimize.minFileSize"
	optimizeMaxKey      = databricks + "optimize.maxFileSize"
	retentionKey        = databricks + "retentionDurationCheck.enabled"
	fileLevelKey        = microsoft + "optimize.fileLevelTarget.enabled"
	adaptiveSizeKey     = microsoft + "targetFileSize.adaptive.enabled"
	adaptiveMinKey      = microsoft + "targetFileSize.adaptive.minFileSize"
	adaptiveMaxKey      = microsoft + "targetFileSize.adaptive.maxFileSize"
	maxRecordsKey       = "spark.sql.files.maxRecordsPerFile"
	adaptiveKey         = "spark.sql.adaptive.enabled"
	coalesceKey         = "spark.sql.adaptive.coalescePartitions.enabled"
	skewJoinKey         = "spark.sql.adaptive.skewJoin.enabled"
	nativeKey           = "spark.native.enabled"
	autotuneKey         = "spark.ms.autotune.enabled"
	highConcurrencyKey  = "spark.trident.highconcurrency.enabled"
	skipStarterKey      = "spark.fabric.pools.skipStarterPools"
	driverCoresKey      = "spark.driver.cores"
	executorCoresKey    = "spark.executor.cores"
	driverMemoryKey     = "spark.driver.memory"
	executorMemoryKey   = "spark.executor.memory"
	executorsKey        = "spark.executor.instances"
	dynamicKey          = "spark.dynamicAllocation.enabled"
	minExecutorsKey     = "spark.dynamicAllocation.minExecutors"
	maxExecutorsKey     = "spark.dynamicAllocation.maxExecutors"

	// partitionedWriteAlias is how one of Microsoft's pages spells partitionedWriteKey.
	partitionedWriteAlias = microsoft + "optimizeWrite.partitioned.enabled"
)

// key is one that is known. Only the values of these are ever shown, since others may be secrets.
type key struct {
	name string
	// valid may be nil.
	valid func(string) error
	// standard is the default, and since20 the default from Runtime 2.0 where that differs. Empty is unknown.
	standard, since20 string
	// listed keys are shown even when nothing sets them.
	listed bool
}

var keys = []key{
	{profileKey, nil, "", "", true},
	{vOrderKey, isSwitch, "false", "", true},
	{optimizeWriteKey, isSwitch, unset, "", true},
	{binSizeKey, isSize, "", "", true},
	{partitionedWriteKey, isSwitch, "", "", true},
	{autoCompactKey, isSwitch, "false", "", true},
	{databricks + "autoCompact.maxFileSize", isSize, "134217728", "", false},
	{databricks + "autoCompact.minFileSize", isSize, "", "", false},
	{databricks + "autoCompact.minNumFiles", isNumber, "50", "", false},
	{microsoft + "autoCompact.onCheckpointOnly.enabled", isSwitch, "", "", false},
	{optimizeMinKey, isSize, "1073741824", "", false},
	{optimizeMaxKey, isSize, "1073741824", "", true},
	{microsoft + "optimize.fast.enabled", isSwitch, "", "", false},
	{microsoft + "optimize.fast.minNumFiles", isNumber, "50", "", false},
	{microsoft + "optimize.fast.parquetCoefficient", nil, "1.3", "", false},
	{fileLevelKey, isSwitch, "false", "true", true},
	{adaptiveSizeKey, isSwitch, "false", "true", true},
	{adaptiveMinKey, isSize, "128m", "", false},
	{adaptiveMaxKey, isSize, "1024m", "", false},
	{microsoft + "targetFileSize.adaptive.stopAtMaxSize", isSwitch, "true", "", false},
	{databricks + "properties.defaults.enableDeletionVectors", isSwitch, "false", "true", false},
	{microsoft + "optimize.clustering.strategy.incremental", isSwitch, "", "true", false},
	{microsoft + "merge.lowShuffle.enabled", isSwitch, "true", "", false},
	{databricks + "stats.collect", isSwitch, "", "", false},
	{retentionKey, isSwitch, "true", "", true},
	{maxRecordsKey, isNumber, "0", "", false},
	{"spark.sql.parquet.native.writer.maxRowGroupRowCount", isNumber, "0", "", false},
	{adaptiveKey, isSwitch, "true", "", true},
	{coalesceKey, isSwitch, "true", "", false},
	{skewJoinKey, isSwitch, "true", "", false},
	{"spark.sql.shuffle.partitions", nil, "", "", false},
	{"spark.sql.autoBroadcastJoinThreshold", nil, "", "", false},
	{"spark.sql.files.maxPartitionBytes", isSize, "", "", false},
	{nativeKey, isSwitch, "", "", true},
	{autotuneKey, isSwitch, "false", "", false},
	{highConcurrencyKey, isSwitch, "", "", false},
	{skipStarterKey, nil, "", "", false},
	{driverCoresKey, isNumber, "", "", false},
	{driverMemoryKey, isSize, "", "", false},
	{executorCoresKey, isNumber, "", "", false},
	{executorMemoryKey, isSize, "", "", false},
	{executorsKey, isNumber, "", "", false},
	{dynamicKey, isSwitch, "", "", false},
	{minExecutorsKey, isNumber, "", "", false},
	{maxExecutorsKey, isNumber, "", "", false},
}

func keyNamed(name string) (key, bool) {
	if at := slices.IndexFunc(keys, func(k key) bool { return k.name == name }); at >= 0 {
		return keys[at], true
	}
	return key{}, false
}

func isKnown(name string) bool {
	_, known := keyNamed(name)
	return known
}

func isSwitch(value string) error {
	if strings.EqualFold(value, "true") || strings.EqualFold(value, "false") {
		return nil
	}
	return errors.New("expected true or false")
}

func isNumber(value string) error {
	if _, err := strconv.ParseInt(value, 10, 64); err != nil {
		return errors.New("expected a whole number")
	}
	return nil
}

func isSize(value string) error {
	_, err := policy.ParseSize(value)
	return err
}
