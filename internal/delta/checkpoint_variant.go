package delta

import (
	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/variant"
)

// The bound of a variant column is itself a variant. In JSON it is the Z85 text of its metadata and then its value.

// variantNode returns a new, unnamed group for the bound of a variant column.
func variantNode() *parquet.Node {
	value := leafNode("value", Binary)
	metadata := leafNode("metadata", Binary)
	value.Repetition, metadata.Repetition = parquet.Required, parquet.Required
	node := groupNode("", value, metadata)
	node.Logical.Kind = parquet.LogicalVariant
	return node
}

// variantBound writes a bound from its text, or a null if that is not a variant. The value keeps the padding that Z85
// needs, as it does in Spark's checkpoints.
func (s *shredder) variantBound(node *parquet.Node, text []byte) {
	decoded, err := decodeZ85(string(text))
	size := variantMetadataSize(decoded)
	if err != nil || size == 0 || size >= len(decoded) {
		s.null(node, 0)
		return
	}
	s.text(node.Child("metadata"), 0, string(decoded[:size]))
	s.text(node.Child("value"), 0, string(decoded[size:]))
}

// variantMetadataSize returns the length of the metadata at the start of some bytes, or 0 if there is none. Metadata is
// a header, a count of names, their offsets and one more for their end, and the names.
func variantMetadataSize(data []byte) int {
	const version = 1
	if len(data) == 0 || data[0]&0x0f != version {
		return 0
	}
	width := int(data[0]>>6) + 1
	numberAt := func(at int) (number int) {
		for i := range width {
			number |= int(data[at+i]) << (8 * i)
		}
		return number
	}
	if 1+width > len(data) {
		return 0
	}
	namesAt := 1 + width*(numberAt(1)+2)
	if namesAt > len(data) {
		return 0
	}
	return namesAt + numberAt(namesAt-width)
}

// variantField returns a reader of a variant column's bound, shredded or not, or nil if the node is not a variant.
func (r *rowGroupReader) variantField(f *fieldReader) *fieldReader {
	metadata := f.node.Child("metadata")
	value := f.node.Child("value")
	isBinary := func(node *parquet.Node) bool {
		return node != nil && !node.Group && node.Type == parquet.ByteArray && node.MaxRep == 0
	}
	switch {
	case !isBinary(metadata):
		return nil
	case f.node.Child("typed_value") != nil:
		whole := r.cursor(metadata.Column)
		whole.source = variant.Unshred(f.node, r.pages)
		f.leaves = []*leafCursor{r.cursor(metadata.Column), whole}
	case isBinary(value):
		f.leaves = []*leafCursor{r.cursor(metadata.Column), r.cursor(value.Column)}
	default:
		return nil
	}
	return f
}

func (f *fieldReader) appendVariant(out []byte) []byte {
	metadata, hasMetadata := f.leaves[0].take()
	value, hasValue := f.leaves[1].take()
	if !hasMetadata || !hasValue {
		return out
	}
	padded := make([]byte, (len(metadata)+len(value)+3)/4*4)
	copy(padded, metadata)
	copy(padded[len(metadata):], value)
	return append(append(append(out, '"'), encodeZ85(padded)...), '"') // No character of Z85 needs an escape.
}
