package delta

import (
	"math"

	"github.com/laketune/laketune/internal/parquet"
)

var parquetLeaves = map[Kind]parquet.Node{
	Boolean:      {Type: parquet.Boolean},
	Byte:         {Type: parquet.Int32, Logical: parquet.Logical{Kind: parquet.LogicalInteger, Bits: 8}},
	Short:        {Type: parquet.Int32, Logical: parquet.Logical{Kind: parquet.LogicalInteger, Bits: 16}},
	Integer:      {Type: parquet.Int32},
	Long:         {Type: parquet.Int64},
	Float:        {Type: parquet.Float},
	Double:       {Type: parquet.Double},
	String:       {Type: parquet.ByteArray, Logical: parquet.Logical{Kind: parquet.LogicalString}},
	Binary:       {Type: parquet.ByteArray},
	Date:         {Type: parquet.Int32, Logical: parquet.Logical{Kind: parquet.LogicalDate}},
	Timestamp:    {Type: parquet.Int64, Logical: parquet.Logical{Kind: parquet.LogicalTimestamp, Unit: parquet.Micros, UTC: true}},
	TimestampNTZ: {Type: parquet.Int64, Logical: parquet.Logical{Kind: parquet.LogicalTimestamp, Unit: parquet.Micros}},
}

// ParquetLeaf returns a new, unnamed node for a primitive type as Spark stores it, or nil for any other type.
func (t *Type) ParquetLeaf() *parquet.Node {
	if node, known := parquetLeaves[t.Kind]; known {
		return &node
	}
	if t.Kind != Decimal {
		return nil
	}
	node := &parquet.Node{Logical: parquet.Logical{Kind: parquet.LogicalDecimal, Precision: t.Precision, Scale: t.Scale}}
	switch {
	case t.Precision <= 9:
		node.Type = parquet.Int32
	case t.Precision <= 18:
		node.Type = parquet.Int64
	default:
		node.Type = parquet.FixedLenByteArray
		node.Length = int(math.Ceil((float64(t.Precision)*math.Log2(10) + 1) / 8))
	}
	return node
}
