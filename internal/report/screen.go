package report

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/laketune/laketune/internal/units"
)

// Safe returns text with escapes in place of the characters that could move the cursor, reorder the line or start a
// terminal command.
func Safe(text string) string {
	unsafe := func(r rune) bool {
		return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == utf8.RuneError
	}
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unsafe(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// styled is text that is already escaped and may hold our own ANSI sequences. A Screen passes all other text through
// Safe.
type styled string

func styler(style ansi.Style) func(string) styled {
	return func(text string) styled {
		if text == "" { // Escape sequences around nothing would keep a line's trailing spaces.
			return ""
		}
		return styled(style.Styled(Safe(text)))
	}
}

var (
	bold   = styler(ansi.Style{}.Bold())
	faint  = styler(ansi.Style{}.Faint())
	red    = styler(ansi.Style{}.ForegroundColor(ansi.Red))
	yellow = styler(ansi.Style{}.ForegroundColor(ansi.Yellow))
	green  = styler(ansi.Style{}.ForegroundColor(ansi.Green))
	cyan   = styler(ansi.Style{}.ForegroundColor(ansi.Cyan))
)

func render(value any) string {
	if text, ok := value.(styled); ok {
		return string(text)
	}
	return Safe(fmt.Sprint(value))
}

// Screen collects a report for a terminal.
type Screen struct {
	text strings.Builder
	// width and height are the terminal's, or zero if there is none.
	width, height int
}

// ScreenFor returns a Screen for file. If file is a terminal, the Screen has its size.
func ScreenFor(file *os.File) *Screen {
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return &Screen{}
	}
	return &Screen{width: width, height: height}
}

// clipped adds the output of draw, with each line truncated to the terminal's width.
func (s *Screen) clipped(draw func(*Screen)) {
	var whole Screen
	draw(&whole)
	for line := range strings.Lines(whole.text.String()) {
		line = strings.TrimSuffix(line, "\n")
		if s.width > 0 {
			line = ansi.Truncate(line, s.width, "…")
		}
		s.text.WriteString(line + "\n")
	}
}

// paragraph adds a text after a label, and wraps it to the terminal's width.
func (s *Screen) paragraph(label styled, text string) {
	indent := ansi.StringWidth(string(label))
	text = Safe(text)
	if s.width > 2*indent {
		text = strings.ReplaceAll(ansi.Wordwrap(text, s.width-indent, ""), "\n", "\n"+strings.Repeat(" ", indent))
	}
	s.Line("%s%s", label, styled(text))
}

// Flush writes the report to w and resets the Screen. Colour is removed if w does not support it.
func (s *Screen) Flush(w io.Writer) error {
	defer s.text.Reset()
	_, err := io.WriteString(colorprofile.NewWriter(w, os.Environ()), s.text.String())
	return err
}

// Line adds a formatted line. The format must use only %s.
func (s *Screen) Line(format string, values ...any) {
	texts := make([]any, len(values))
	for i, value := range values {
		texts[i] = render(value)
	}
	s.text.WriteString(fmt.Sprintf(format, texts...) + "\n")
}

// Heading adds a line in bold.
func (s *Screen) Heading(text string) { s.Line("%s", bold(text)) }

// grid adds aligned rows under their titles. A title that starts with ">" aligns its column to the right.
// Without titles, every column is aligned to the left.
func (s *Screen) grid(titles []string, rows [][]any) {
	toRight := map[int]bool{}
	if titles != nil {
		header := make([]any, len(titles))
		for i, title := range titles {
			title, toRight[i] = strings.CutPrefix(title, ">")
			header[i] = faint(title)
		}
		rows = append([][]any{header}, rows...)
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(render(cell)))
		}
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			text := render(cell)
			if padding := strings.Repeat(" ", widths[i]-ansi.StringWidth(text)); toRight[i] {
				cells[i] = padding + text
			} else {
				cells[i] = text + padding
			}
		}
		s.text.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
}

const unknown = "-"

// optional formats *value, or returns "-" if value is nil.
func optional[T any](value *T, format func(T) string) string {
	if value == nil {
		return unknown
	}
	return format(*value)
}

var (
	number = humanize.Comma
	size   = units.Size
)

func plain[T any](value T) string { return fmt.Sprint(value) }

func clock(t time.Time) string { return t.Format(time.DateTime) }
