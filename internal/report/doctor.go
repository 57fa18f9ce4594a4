package report

import (
	"fmt"

	"github.com/laketune/laketune/internal/doctor"
)

// Doctor shows each test on a line.
func (s *Screen) Doctor(result doctor.Result) {
	colours := map[doctor.Status]func(string) styled{
		doctor.Passed: green, doctor.Warning: yellow, doctor.Failed: red, doctor.Refused: red, doctor.Skipped: faint,
	}
	s.Heading(result.Location)
	for _, test := range result.Tests {
		status := colours[test.Status](fmt.Sprintf("%-8s", test.Status))
		s.paragraph("  "+status+styled(fmt.Sprintf(" %-15s ", test.Name)), test.Message)
	}
}
