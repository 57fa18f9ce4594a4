package memory

import (
	"cmp"
	"fmt"
	"math"
	"runtime/debug"
	"sync/atomic"

	"github.com/laketune/laketune/internal/refusal"
)

// Shares of the budget that one piece of input may take, as divisors.
const (
	Whole   = 1
	Half    = 2
	Quarter = 4
)

var limit atomic.Int64

// Limit is the process's budget, or a huge number if it has none.
func Limit() int64 { return cmp.Or(limit.Load(), math.MaxInt64) }

// SetLimit sets the process's budget. The Go runtime gets less, since it overshoots and does not count the program.
func SetLimit(bytes int64) {
	limit.Store(bytes)
	debug.SetMemoryLimit(bytes - bytes/16)
}

// Fits reports whether so many bytes are within a share of the process's budget.
func Fits(bytes, share int64) bool { return bytes <= Minimum/share || bytes <= Limit()/share }

// Refuse is the error for input that does not fit its share.
func Refuse(what string, bytes, share int64) error {
	return refusal.New("%s would take %s, which needs --memory %s or more", what, megabytes(bytes, 1), megabytes(bytes, share))
}

func megabytes(bytes, times int64) string { return fmt.Sprintf("%dMB", (bytes>>20+1)*times) }
