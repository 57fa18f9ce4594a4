package scan

import (
	"slices"

	"github.com/laketune/laketune/internal/parquet"
)

// arrowElement is the name that delta-rs uses for a list's element, where the format has "element". Readers accept
// both, so the name does not keep files apart, but the MERGE of delta-rs 0.18 fails if the newest file has the format's.
const arrowElement = "item"

// hasArrowElements reports whether a list at or under a stored node names its element as delta-rs does.
func hasArrowElements(stored *parquet.Node) bool {
	if stored.Repetition == parquet.Repeated && len(stored.Children) == 1 && stored.Children[0].Name == arrowElement {
		return true
	}
	return slices.ContainsFunc(stored.Children, hasArrowElements)
}

// useArrowElements renames the elements of the lists at or under the nodes of an output, except inside shredded variants.
func useArrowElements(nodes []*parquet.Node) {
	for _, node := range nodes {
		if node.Logical.Kind == parquet.LogicalList {
			node.Children[0].Children[0].Name = arrowElement
		}
		if node.Child("metadata") == nil || node.Child("typed_value") == nil {
			useArrowElements(node.Children)
		}
	}
}
