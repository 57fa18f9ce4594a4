package eventlog

import (
	"bytes"
	"fmt"
	"io"
	"runtime/metrics"

	"github.com/laketune/laketune/internal/memory"
)

// A file may hold this much text, and so many times its own size more. Logs shrink between ten and a few hundred times.
const (
	freeText     = 128 << 20
	maxExpansion = 2000
	// lineCost is charged for each line beside its bytes, since that is how long a short one takes.
	lineCost = 128
	// heapInterval is how much text is read between looks at the memory in use.
	heapInterval = 4 << 20
)

var errBomb = fmt.Errorf("it expands to more than %d times its size", maxExpansion)

// allowance is how much more text a file may give, with all the files that are zipped in it.
type allowance struct{ left, sinceLook int64 }

func allowanceFor(fileSize int64) *allowance {
	return &allowance{left: freeText + maxExpansion*fileSize}
}

func (a *allowance) spend(bytes int) error {
	if a.left -= int64(bytes); a.left < 0 {
		return errBomb
	}
	if a.sinceLook += int64(bytes); a.sinceLook < heapInterval {
		return nil
	}
	// Tasks are summed as they come, but every job, stage, query and name is kept.
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	if used := int64(live[0].Value.Uint64()); !memory.Fits(used, memory.Whole) {
		return memory.Refuse("the events so far", used, memory.Whole)
	}
	a.sinceLook = 0
	return nil
}

// metered spends an allowance. It repeats an error, which a bufio.Reader hands out only once.
type metered struct {
	io.Reader
	*allowance
	err error
}

func (m *metered) Read(buf []byte) (n int, _ error) {
	if m.err == nil {
		if n, m.err = m.Reader.Read(buf); m.err == nil {
			m.err = m.spend(n)
		}
	}
	return n, m.err
}

// fitsDecoded estimates from a long line's punctuation what its objects and elements will take.
func fitsDecoded(line []byte) bool {
	const objectBytes, elementBytes = 256, 64
	return memory.Fits(int64(objectBytes*bytes.Count(line, []byte("{"))+elementBytes*bytes.Count(line, []byte(","))), memory.Whole)
}
