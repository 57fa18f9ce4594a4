package delta

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/laketune/laketune/internal/jsonscan"
	"github.com/laketune/laketune/internal/parquet"
)

// The members of a file's statistics.
const (
	minValuesName   = "minValues"
	maxValuesName   = "maxValues"
	nullCountName   = "nullCount"
	tightBoundsName = "tightBounds"
	collatedName    = "statsWithCollation"
)

// statsNames is the tree of the member names that some statistics have.
type statsNames map[string]statsNames

// member returns the subtree under a name, which it adds if need be.
func (n statsNames) member(name string) statsNames {
	if n[name] == nil {
		n[name] = statsNames{}
	}
	return n[name]
}

func (n statsNames) addPath(path []string) {
	for _, name := range path {
		n = n.member(name)
	}
}

func (n statsNames) addNode(node *parquet.Node) {
	for _, child := range node.Children {
		n.member(child.Name).addNode(child)
	}
}

func (n statsNames) addJSON(in *jsonscan.Scanner) {
	if in.Peek() != '{' {
		return
	}
	for name := range in.Fields {
		known := n[string(name)] // Looking up, unlike adding, does not copy the name.
		if known == nil {
			known = n.member(string(name))
		}
		known.addJSON(in)
	}
}

// parsedStatsNode returns the schema of stats_parsed. Readers prefer it to the JSON, which may also be absent, so it
// includes the chosen columns, all those of the previous struct, and any others that the files have statistics for.
func (s *Snapshot) parsedStatsNode(ctx context.Context, chosen []StatsLeaf, previous *parquet.Node, keepsJSON bool) (*parquet.Node, error) {
	names := statsNames{}
	for _, leaf := range chosen {
		names.member(nullCountName).addPath(leaf.Path)
		if leaf.Type.Kind != Boolean && leaf.Type.Kind != Variant { // Few writers have bounds for these.
			names.member(minValuesName).addPath(leaf.Path)
			names.member(maxValuesName).addPath(leaf.Path)
		}
	}
	previousStruct := previous.Child(parsedStatsName)
	if previousStruct != nil {
		names.addNode(previousStruct)
	}
	// The previous checkpoint's JSON matters only if its struct is missing or is about to be the only form.
	readsAll := previousStruct == nil || !keepsJSON && previous.Child("stats") != nil
	found, err := s.surveyStats(ctx, readsAll)
	if err != nil {
		return nil, err
	}
	// Older delta-rs skips a file whose bound is null, but not one whose struct lacks the column. So the files of the
	// previous struct must not gain a column for which they have no bounds.
	frozen := false
	if previousStruct != nil {
		frozen, err = s.checkpointHasLiveFile(ctx)
	}
	boundType := func(t *Type, known bool) *parquet.Node {
		switch {
		case t.Kind == Variant:
			return variantNode()
		case t.Kind == Binary || frozen && !known:
			return nil
		}
		return t.ParquetLeaf()
	}
	tightBounds := groupNode(tightBoundsName) // left out, as by Spark, unless a file can have it
	if s.HasFeature("deletionVectors") || names[tightBoundsName] != nil || found[tightBoundsName] != nil {
		tightBounds = leafNode(tightBoundsName, Boolean)
	}
	return groupNode(parsedStatsName, withoutEmptyGroups(
		leafNode("numRecords", Long),
		columnsNode(minValuesName, &s.Schema, names[minValuesName], found[minValuesName], boundType),
		columnsNode(maxValuesName, &s.Schema, names[maxValuesName], found[maxValuesName], boundType),
		columnsNode(nullCountName, &s.Schema, names[nullCountName], found[nullCountName], countType),
		tightBounds,
		collatedNode(&s.Schema, names[collatedName], found[collatedName]),
	)...), err
}

// surveyStats returns the names in the statistics of all live files, or just of those in the commits since the checkpoint.
func (s *Snapshot) surveyStats(ctx context.Context, all bool) (statsNames, error) {
	found := statsNames{}
	var text []byte
	pass := &scan{snapshot: s, fields: WithStats, visit: func(file *Add) error {
		text = append(text[:0], file.Stats...)
		scanner := jsonscan.New(text)
		found.addJSON(&scanner)
		return nil
	}}
	if all {
		return found, pass.run(ctx)
	}
	return found, pass.replayedFiles(ctx)
}

func (s *Snapshot) checkpointHasLiveFile(ctx context.Context) (bool, error) {
	pass := &scan{snapshot: s, visit: func(*Add) error { return errFound }}
	err := pass.checkpointFiles(ctx, s.Segment.Checkpoint.parquetFiles())
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}

// columnsNode returns a group of the table's columns that are in known or in found. leafType returns a new node for a
// column, or nil to omit it, and is told whether the column is in known.
func columnsNode(name string, schema *Type, known, found statsNames, leafType func(t *Type, known bool) *parquet.Node) *parquet.Node {
	var children []*parquet.Node
	for i := range schema.Fields {
		column, columnType := schema.Fields[i].PhysicalName, &schema.Fields[i].Type
		if known[column] == nil && found[column] == nil {
			continue
		}
		if columnType.Kind == Struct && !columnType.UserDefined {
			children = append(children, columnsNode(column, columnType, known[column], found[column], leafType))
		} else if leaf := leafType(columnType, known[column] != nil); leaf != nil {
			leaf.Name, leaf.Repetition = column, parquet.Optional
			children = append(children, leaf)
		}
	}
	return groupNode(name, withoutEmptyGroups(children...)...)
}

func countType(*Type, bool) *parquet.Node { return leafNode("", Long) }

// collatedNode returns a group with the bounds of string columns under each collation that either tree names.
func collatedNode(schema *Type, known, found statsNames) *parquet.Node {
	stringsOnly := func(t *Type, _ bool) *parquet.Node {
		if t.Kind != String {
			return nil
		}
		return t.ParquetLeaf()
	}
	collations := slices.AppendSeq(slices.Collect(maps.Keys(known)), maps.Keys(found))
	slices.Sort(collations)
	var children []*parquet.Node
	for _, name := range slices.Compact(collations) {
		children = append(children, groupNode(name, withoutEmptyGroups(
			columnsNode(minValuesName, schema, known[name][minValuesName], found[name][minValuesName], stringsOnly),
			columnsNode(maxValuesName, schema, known[name][maxValuesName], found[name][maxValuesName], stringsOnly),
		)...))
	}
	return groupNode(collatedName, withoutEmptyGroups(children...)...)
}

// withoutEmptyGroups removes the groups that have no children, which Parquet cannot store.
func withoutEmptyGroups(nodes ...*parquet.Node) []*parquet.Node {
	return slices.DeleteFunc(nodes, func(node *parquet.Node) bool { return node.Group && len(node.Children) == 0 })
}
