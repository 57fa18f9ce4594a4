package capacity

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

// idleAfter is Fabric's default session timeout.
const idleAfter = 20 * time.Minute

// Idle is a session that may be holding cores for nothing.
type Idle struct {
	ID        string  `json:"id"`
	Name      string  `json:"name"`
	Workspace string  `json:"workspace"`
	Cores     int64   `json:"cores"`
	Seconds   float64 `json:"open_seconds"`
	// Certain is set if the list shows its state as idle.
	Certain bool `json:"certain"`
}

func (s *study) findIdle() {
	s.Idle = []Idle{}
	for _, session := range s.sessions {
		if session.Open && session.ran() && (session.Idle || session.Interactive && session.length() > idleAfter) {
			s.Idle = append(s.Idle, Idle{
				ID: session.ID, Name: session.Name, Workspace: session.Workspace,
				Cores: session.Cores, Seconds: session.length().Seconds(), Certain: session.Idle,
			})
		}
	}
	slices.SortStableFunc(s.Idle, func(a, b Idle) int { return cmp.Compare(float64(b.Cores)*b.Seconds, float64(a.Cores)*a.Seconds) })
}

var idleSessions = &Check{
	Name:    "idle-sessions",
	Summary: "Notebooks left open, which hold cores",
	Explanation: fmt.Sprintf(`A session holds its cores until it is stopped or times out, whether or not a cell runs. Fabric's list
does not say which, so the check names candidates: interactive notebooks that have been open for more than %s, which is
the default timeout, and any session whose state a file gives as idle. Ask their owners before you cancel them.

It is a warning if they hold a quarter of the capacity's cores, or if no node is free; otherwise it is for information.`,
		units.Span(idleAfter)),
	Run: func(s *study) []finding.Finding {
		if len(s.Idle) == 0 {
			return nil
		}
		var cores int64
		for _, idle := range s.Idle {
			cores += idle.Cores
		}
		severity := finding.Info
		if s.Limits != nil && (4*cores >= s.Limits.Cores || s.cores.at(s.To)+NodeCores > s.Limits.Cores) {
			severity = finding.Warning
		}
		return only(finding.Finding{
			Severity: severity,
			Message: fmt.Sprintf("%s with %d vCores may be idle, such as %s, open for %s", units.Count(len(s.Idle), "session"), cores,
				s.Idle[0].Name, units.Span(time.Duration(s.Idle[0].Seconds)*time.Second)),
			Evidence: finding.Evidence{"sessions": len(s.Idle), "cores": cores},
			Remedy:   "Cancel those that nobody is using in Fabric's Monitor, and shorten the workspace's session timeout",
		})
	},
}
