package plan

import (
	"math"
	"strings"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/policy"
)

// speed is a deliberately rough model of the local engine. It serves to rank tables and to share out a time budget.
type speed struct{ secondsPerStep, secondsPerFile, bytesPerSecond float64 }

var (
	diskSpeed        = speed{secondsPerStep: 0.05, secondsPerFile: 0.0005, bytesPerSecond: float64(50 * policy.MiB)}
	objectStoreSpeed = speed{secondsPerStep: 1, secondsPerFile: 0.005, bytesPerSecond: float64(25 * policy.MiB)}
)

func speedAt(location string) speed {
	if strings.Contains(location, "://") {
		return objectStoreSpeed
	}
	return diskSpeed
}

func rewriteSeconds(location string, input layout.Tally) float64 {
	at := speedAt(location)
	return float64(input.Files)*at.secondsPerFile + float64(input.Bytes)/at.bytesPerSecond
}

func (s Step) seconds() float64 {
	if s.Delegated {
		active, waiting := s.clusterSeconds()
		return active + waiting
	}
	handled := layout.Tally{Files: s.Files}
	if s.Rewrites() {
		handled.Bytes = s.Bytes
	}
	return speedAt(s.Location).secondsPerStep + rewriteSeconds(s.Location, handled)
}

// Estimated gives the step with its estimates brought up to date.
func (s Step) Estimated() Step {
	if s.estimateHandover(); s.Engine == finding.Local || s.Delegated {
		s.EstimatedSeconds = new(math.Round(s.seconds()*1000) / 1000)
	}
	if s.Rewrites() {
		s.EstimatedReloadBytes = s.Bytes // Direct Lake keeps what it has loaded of every other file.
	}
	return s
}
