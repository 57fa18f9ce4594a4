package delta_test

import (
	"slices"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/refusal"
)

func TestGate(t *testing.T) {
	all := []delta.Operation{delta.OpRewrite, delta.OpVacuum, delta.OpCheckpoint, delta.OpCleanLog, delta.OpSetProperties}
	rewrite := all[:1]
	allButCheckpoint := slices.Concat(all[:2], all[3:])
	of := func(columns ...string) string { return MetadataOf(Struct(columns...), nil) }
	changed := func(from, to string) string {
		return of(Column("c", to, `"delta.typeChanges":[{"fromType":"`+from+`","toType":"`+to+`"}]`))
	}
	for _, test := range []struct {
		protocol, metadata, cause string
		refused                   []delta.Operation
	}{
		{`{"protocol":{"minReaderVersion":2,"minWriterVersion":6}}`, Metadata("delta.appendOnly=true"), "", nil},
		{Features("+deletionVectors", "+columnMapping", "rowTracking", "changeDataFeed", "inCommitTimestamp", "+timestampNtz",
			"+variantType", "+variantShredding-preview", "+v2Checkpoint", "generatedColumns", "identityColumns",
			"allowColumnDefaults", "materializePartitionColumns", "collations", "checkpointProtection"), Metadata(), "", nil},
		{Features("icebergCompatV1", "icebergCompatV2"), Metadata("delta.enableIcebergCompatV2=false"), "", nil},
		{Features("inCommitTimestamp-preview"), Metadata(), "", nil},
		{Features("+typeWidening"), changed("integer", "decimal(12,2)"), "", nil},
		{Legacy, of(Column("id", "long"), Column("v", "void"), Column("u", `{"type":"udt","sqlType":"binary"}`)), "", nil},

		{`{"protocol":{"minReaderVersion":1,"minWriterVersion":8}}`, Metadata(), "writer version 8", all},
		{Features("+vacuumProtocolCheck", "future"), Metadata(), "future", all},
		{Features("liquid"), Metadata(), "liquid", all},
		{Features("+catalogManaged"), Metadata(), "catalogManaged", allButCheckpoint},
		{Features("+catalogOwned-preview"), Metadata(), "catalogOwned-preview", all},
		{Features("+geospatial"), of(Column("g", "geometry(OGC:CRS84)")), "geospatial", all},
		{Features("+timestampWithoutTimezone"), Metadata(), "timestampWithoutTimezone", all},
		{`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["geospatial"],"writerFeatures":[]}}`, Metadata(), "geospatial", all},
		{Features("icebergCompatV2"), Metadata("delta.universalFormat.enabledFormats=iceberg"), "UniForm", allButCheckpoint},
		{Legacy, Metadata("delta.columnMapping.mode=name"), "columnMapping", all},
		{Features("icebergCompatV1"), Metadata("delta.enableIcebergCompatV1=true"), "icebergCompatV1", rewrite},
		{Features("icebergCompatV2"), Metadata("delta.enableIcebergCompatV2=true"), "icebergCompatV2", rewrite},
		{Features("icebergCompatV3"), Metadata(), "icebergCompatV3", all},
		{Features("icebergCompatV2", "icebergWriterCompatV1"), Metadata(), "icebergWriterCompatV1", all},
		{Features("rowTracking"), Metadata("delta.enableRowTracking=true"), "hidden columns", rewrite},
		{Features("+typeWidening"), changed("long", "double"), "from long to double", rewrite},
		{Legacy, of(Column("s", Struct(Column("g", "geometry")))), `s.g has the type "geometry"`, rewrite},
		{Legacy, of(Column("a", `{"type":"array","elementType":"void"}`)), "void", rewrite},
		{Legacy, Metadata("delta.deletedFileRetentionDuration=1 month"), "deletedFileRetentionDuration", all[1:3]},
		{Legacy, Metadata("delta.enableExpiredLogCleanup=false"), "enableExpiredLogCleanup", all[3:4]},
	} {
		snapshot := New(t, test.protocol, test.metadata).Latest()
		var refused []delta.Operation
		for _, operation := range all {
			if err := snapshot.CheckSupported(operation); err != nil {
				Fails(t, err, test.cause)
				Equal(t, "is a refusal", refusal.Is(err), true)
				refused = append(refused, operation)
			}
		}
		Equal(t, test.protocol+test.metadata, refused, test.refused)
		_, err := snapshot.Commit(t.Context(), delta.Transaction{})
		Equal(t, "commit is refused", refusal.Is(err), len(refused) >= len(allButCheckpoint))
	}
}

func TestLegacyVersionsImplyFeatures(t *testing.T) {
	snapshot := New(t, `{"protocol":{"minReaderVersion":1,"minWriterVersion":4}}`, Metadata()).Latest()
	Equal(t, "features", snapshot.Protocol.Features(), []string{"appendOnly", "changeDataFeed", "checkConstraints", "generatedColumns", "invariants"})
	Equal(t, "preview name", New(t, Features("+typeWidening-preview"), Metadata()).Latest().HasFeature("typeWidening"), true)
}
