package scan

import (
	"strings"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet"
)

// keyVOrder is the footer key with which Fabric's Spark marks a V-Ordered file.
const keyVOrder = "com.microsoft.parquet.vorder.enabled"

// IsVOrdered reports whether a footer marks its file as V-Ordered.
func IsVOrdered(footer *parquet.Footer) bool {
	return strings.EqualFold(footer.KeyValues[keyVOrder], "true")
}

// WouldMarkVOrder reports whether the lack of a mark proves that a file is not V-Ordered. It does for Spark, which
// marks V-Order, and for writers that cannot apply it. Fabric's other services may apply it without a mark.
func WouldMarkVOrder(footer *parquet.Footer) bool {
	_, spark := footer.KeyValues[keyVersion]
	writer, _, _ := strings.Cut(footer.CreatedBy, " ")
	return spark || writer == "parquet-mr" || writer == "delta-rs" || writer == delta.EngineInfo
}
