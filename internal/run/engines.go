package run

import (
	"cmp"

	"github.com/laketune/laketune/internal/engine/engines"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/refresh"
)

// Engines is where the work of one process may run. Set its fields before the first use.
type Engines struct {
	engines.Set
	plan.Preferences
	Readers refresh.Readers
}

func (r Runner) engines() *Engines { return cmp.Or(r.Engines, &Engines{}) }
