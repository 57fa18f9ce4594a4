package rewrite

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
)

// mergeGeo returns GeoParquet metadata that covers the rows of two files. They must agree on all but each column's
// bounding box and geometry types, which are joined.
func mergeGeo(first, second string) (merged string, valid bool) {
	var a, b map[string]any
	if json.Unmarshal([]byte(first), &a) != nil || json.Unmarshal([]byte(second), &b) != nil {
		return "", false
	}
	columnsOfA, _ := a["columns"].(map[string]any)
	columnsOfB, _ := b["columns"].(map[string]any)
	for name := range columnsOfA {
		inA, isObjectInA := columnsOfA[name].(map[string]any)
		inB, isObjectInB := columnsOfB[name].(map[string]any)
		if !isObjectInA || !isObjectInB {
			return "", false
		}
		joined := map[string]any{"geometry_types": joinGeometryTypes(inA["geometry_types"], inB["geometry_types"])}
		if box := joinBoxes(inA["bbox"], inB["bbox"]); box != nil {
			joined["bbox"] = box
		}
		for _, column := range []map[string]any{inA, inB} {
			delete(column, "bbox")
			maps.Copy(column, joined)
		}
	}
	if !reflect.DeepEqual(a, b) {
		return "", false
	}
	encoded, err := json.Marshal(a)
	return string(encoded), err == nil
}

// joinGeometryTypes returns the union of two lists. An empty list means that the types are unknown.
func joinGeometryTypes(first, second any) []string {
	a, b := listOf[string](first), listOf[string](second)
	if len(a) == 0 || len(b) == 0 {
		return []string{}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(a, b...))))
}

// joinBoxes returns a box around two others, each its minimums and then its maximums. It returns nil, for no box, if
// either is missing or crosses the antimeridian, or if their dimensions differ.
func joinBoxes(first, second any) []float64 {
	a, b := listOf[float64](first), listOf[float64](second)
	if len(a) < 4 || len(a)%2 != 0 || len(a) != len(b) {
		return nil
	}
	for low := range len(a) / 2 {
		high := low + len(a)/2
		if a[low] > a[high] || b[low] > b[high] {
			return nil
		}
		a[low], a[high] = min(a[low], b[low]), max(a[high], b[high])
	}
	return a
}

// listOf returns the elements of a decoded JSON array, or nil unless all are of one type.
func listOf[T any](decoded any) (list []T) {
	elements, _ := decoded.([]any)
	for _, element := range elements {
		typed, ok := element.(T)
		if !ok {
			return nil
		}
		list = append(list, typed)
	}
	return list
}
