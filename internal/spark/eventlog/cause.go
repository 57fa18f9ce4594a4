package eventlog

import (
	"bytes"
	"regexp"
	"sync"
)

// Cause is why something failed. The zero value means no failure, which includes cancellations and scale-downs.
type Cause uint8

// The causes.
const (
	Exception Cause = iota + 1
	ExecutorMemory
	ContainerMemory
	DriverMemory
	// BroadcastLimit is a broadcast that Spark refused or gave up waiting for.
	BroadcastLimit
	LostExecutor
	// LostOutput is a fetch that failed, or a task run again, because shuffle files are gone.
	LostOutput
	// FailedStage is the cause of a job or query whose tasks have the real one.
	FailedStage
)

// Memory reports whether the cause is a lack of memory.
func (c Cause) Memory() bool { return c == ExecutorMemory || c == ContainerMemory || c == DriverMemory }

func mentions(text []byte, phrases ...string) bool {
	for _, phrase := range phrases {
		if bytes.Contains(text, []byte(phrase)) {
			return true
		}
	}
	return false
}

func outOfHeap(text []byte) bool {
	return mentions(text, "OutOfMemoryError", "OutOfMemoryException", "UNABLE_TO_ACQUIRE_MEMORY", "RetryOOM")
}

// pattern returns a regular expression that is compiled on first use, so that other commands start no slower.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var exitPattern = pattern(`(?i)exit(?:ed with)? (?:status|code)(?: is|:)? (\d+)`)

// exitCode returns the exit code in an executor's loss reason, or "". The event has no field for it.
func exitCode(reason []byte) string {
	if match := exitPattern().FindSubmatch(reason); match != nil {
		return string(match[1])
	}
	return ""
}

// lossCause returns why an executor was removed. Spark records that only as text.
func lossCause(reason []byte) Cause {
	switch {
	case mentions(reason, "killed by driver", "explicit termination request", "preempted", "ecommission", "deleted by a user"):
		return 0
	case mentions(reason, "exceeding physical memory limits", "exceeding memory limits", "OOMKilled"):
		return ContainerMemory
	}
	switch code := exitCode(reason); {
	case code == "52" || outOfHeap(reason):
		return ExecutorMemory
	case code == "137":
		return ContainerMemory
	}
	return LostExecutor
}

// exceptionCause returns the cause for an exception that a task threw.
func exceptionCause(class, trace []byte) Cause {
	switch {
	case outOfHeap(class) || outOfHeap(trace):
		return ExecutorMemory
	case mentions(class, "PythonException") && mentions(trace, `\nMemoryError`):
		return ContainerMemory
	}
	return Exception
}

// driverCause returns the cause for the error message of a job or a query.
func driverCause(message []byte) Cause {
	switch {
	case len(message) == 0:
		return 0
	case mentions(message, "spark.driver.maxResultSize", "Not enough memory to build and broadcast"):
		return DriverMemory
	case mentions(message, "Cannot broadcast the table", "Could not execute broadcast in"):
		return BroadcastLimit
	case mentions(message, "due to stage failure"):
		return FailedStage
	case outOfHeap(message):
		return DriverMemory
	case mentions(message, "cancelled", "canceled"):
		return 0
	}
	return Exception
}
