package benchtest

import (
	"time"

	"golang.org/x/sys/windows"
)

// cpuTime returns the user and kernel time that the process has used.
func cpuTime() (time.Duration, error) {
	var creation, exit, kernel, user windows.Filetime
	err := windows.GetProcessTimes(windows.CurrentProcess(), &creation, &exit, &kernel, &user)
	return duration(kernel) + duration(user), err
}

func duration(ticks windows.Filetime) time.Duration {
	return time.Duration(int64(ticks.HighDateTime)<<32|int64(ticks.LowDateTime)) * 100 * time.Nanosecond
}
