package eventlog

import (
	"bytes"
	"fmt"
	"io"
	"runtime/metrics"

	"github.com/laketune/laketune/internal/memory"
)

// A file may expand to freeText plus maxExpansion times its size. Real logs compress ten to a few hundred times.
const (
	freeText     = 128 << 20
	maxExpansion = 2000
	// lineCost is charged for each line on top of its bytes, since even a short line takes that long to read.
	lineCost = 128
	// heapInterval is how much text is read between checks of the memory in use.
	heapInterval = 4 << 20
)

var errBomb = fmt.Errorf("it expands to more than %d times its size", maxExpansion)

// allowance is how much more text may be read from a file, including all the files that are zipped in it.
type allowance struct{ left, sinceCheck int64 }

func allowanceFor(fileSize int64) *allowance {
	return &allowance{left: freeText + maxExpansion*fileSize}
}

func (a *allowance) spend(bytes int) error {
	a.left -= int64(bytes)
	if a.left < 0 {
		return errBomb
	}
	a.sinceCheck += int64(bytes)
	if a.sinceCheck < heapInterval {
		return nil
	}
	// Tasks are summed as they come, but every job, stage, query and name is kept.
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	if used := int64(live[0].Value.Uint64()); !memory.Fits(used, memory.Whole) {
		return memory.Refuse("the events so far", used, memory.Whole)
	}
	a.sinceCheck = 0
	return nil
}

// metered is a reader that spends an allowance. It keeps returning its first error, which bufio.Reader returns only once.
type metered struct {
	io.Reader
	*allowance
	err error
}

func (m *metered) Read(buf []byte) (n int, _ error) {
	if m.err == nil {
		n, m.err = m.Reader.Read(buf)
		if m.err == nil {
			m.err = m.spend(n)
		}
	}
	return n, m.err
}

// fitsDecoded reports whether a long line will fit in memory once decoded, judging by its braces and commas.
func fitsDecoded(line []byte) bool {
	const objectBytes, elementBytes = 256, 64
	return memory.Fits(int64(objectBytes*bytes.Count(line, []byte("{"))+elementBytes*bytes.Count(line, []byte(","))), memory.Whole)
}
