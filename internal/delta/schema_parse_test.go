package delta_test

import (
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
)

func TestEveryTypeParsesEvenIfItIsNotRecognized(t *testing.T) {
	for spelling, want := range map[string]delta.Kind{
		`"variant"`:                                  delta.Variant,
		`{"type":"variant"}`:                         delta.Variant,
		`"geometry(OGC:CRS84)"`:                      delta.Unrecognized,
		`"geography(OGC:CRS84, spherical)"`:          delta.Unrecognized,
		`"interval day to second"`:                   delta.Unrecognized,
		`{"type":"geometry","crs":{"id":4326}}`:      delta.Unrecognized,
		`{"type":"decimal","precision":9,"scale":2}`: delta.Unrecognized,
	} {
		schema, err := delta.ParseSchema(Struct(Column("c", `{"type":"array","elementType":`+spelling+"}")), delta.MappingNone)
		Must(t, err)
		Equal(t, spelling, schema.Fields[0].Type.Element.Kind, want)
	}
}
