package layout

import "github.com/laketune/laketune/internal/delta"

// WithheldTag marks a file whose statistics lack their minimums, their maximums or both on purpose. Its value names
// the column that has no bound that every reader would understand. Another rewrite would withhold them again.
const WithheldTag = "LAKETUNE_BOUNDS_WITHHELD"

// BoundsWithheld reports whether a file has WithheldTag.
func BoundsWithheld(file *delta.Add) bool { return file.Tags[WithheldTag] != "" }
