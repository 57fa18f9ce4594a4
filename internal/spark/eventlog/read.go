package eventlog

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/laketune/laketune/internal/jsonscan"
	"github.com/laketune/laketune/internal/units"
)

const (
	// MaxLine is the longest event that is read.
	MaxLine = 64 << 20
	// maxNesting allows for plans some thousands of operators deep.
	maxNesting = 10_000
	// sniffBytes is how far into a file the first event must appear.
	sniffBytes = 64 << 10
)

// Read returns the applications in a log: one, unless it is a zip or the output of Fabric's diagnostic emitter.
// Whatever is cut or damaged is left out, and named in Partial.
func (l Log) Read(ctx context.Context) ([]*Application, error) { return l.read(ctx, nil) }

// read is Read for a log that may be in a zip. ofZip is that zip's allowance, or nil.
func (l Log) read(ctx context.Context, ofZip *allowance) ([]*Application, error) {
	r := &reader{parsers: map[string]*parser{}, partial: l.partial, allowance: ofZip}
	var failure error
	for _, part := range l.Parts {
		zipped, err := r.readFile(ctx, part)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if zipped != nil {
			return zipped, nil
		} else if err != nil {
			failure = cmp.Or(failure, err)
			r.partial = append(r.partial, describe(part, err))
		}
	}
	if len(r.order) == 0 {
		return nil, cmp.Or(failure, ErrNoLog)
	}
	if r.unreadable > 0 {
		r.partial = append(r.partial, units.Count(r.unreadable, "line")+" could not be read")
	}
	if r.oversized > 0 {
		r.partial = append(r.partial, fmt.Sprintf("%s above %s, or too large for --memory, went unread", units.Count(r.oversized, "line"), units.Size(MaxLine)))
	}
	var applications []*Application
	for _, p := range r.order {
		applications = append(applications, p.finish(l.Location, r.partial))
	}
	return applications, nil
}

func describe(part File, err error) string {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return path.Base(part.Name) + " is cut short"
	}
	return fmt.Sprintf("%s was not read to its end (%v)", path.Base(part.Name), err)
}

// reader passes lines to the parser of their application.
type reader struct {
	parsers               map[string]*parser
	order                 []*parser
	partial               []string
	unreadable, oversized int
	long                  []byte
	allowance             *allowance // of the file being read
}

// readFile reads one file. It returns applications only for a zip; other files' events go to the reader's parsers.
func (r *reader) readFile(ctx context.Context, part File) ([]*Application, error) {
	if part.inZip != nil {
		entry, err := part.inZip()
		if err != nil {
			return nil, err
		}
		defer entry.Close()
		return nil, r.readLines(ctx, entry)
	}
	opened, err := part.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	r.allowance = allowanceFor(opened.Size())
	file := &window{ctx: ctx, File: opened}
	head := make([]byte, len(zipMagic))
	_, err = file.ReadAt(head, 0)
	if err != nil || string(head) != zipMagic {
		return nil, r.readLines(ctx, io.NewSectionReader(file, 0, file.Size()))
	}
	var applications []*Application
	var failures []string
	for _, log := range unzip(file, part.Location) {
		more, err := log.read(ctx, r.allowance)
		applications = append(applications, more...)
		if err != nil && !errors.Is(err, ErrNoLog) {
			failures = append(failures, describe(log.Parts[0], err))
		}
	}
	for _, application := range applications {
		application.Partial = append(application.Partial, failures...)
	}
	if applications == nil && failures != nil {
		return nil, errors.New(failures[0])
	}
	return applications, ErrNoLog
}

func (r *reader) readLines(ctx context.Context, file io.Reader) error {
	text, err := decompress(file)
	if err != nil {
		return err
	}
	defer text.Close()
	in := bufio.NewReaderSize(&metered{Reader: text, allowance: r.allowance}, 256<<10)
	switch head, err := in.Peek(sniffBytes); {
	case mentions(head, `"Event"`, `"fabricLivyId"`) || len(r.order) > 0:
	case err != nil && err != io.EOF:
		return err
	default:
		return ErrNoLog
	}
	const linesAtOnce = 1024
	for count := 0; err == nil; count++ {
		var line []byte
		line, err = in.ReadSlice('\n')
		if err == bufio.ErrBufferFull {
			line, err = r.readLong(ctx, in, line)
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		if len(line) > 0 {
			valid := r.readLine(line, "", true)
			if !valid {
				r.unreadable++
			}
		}
		if count%linesAtOnce == linesAtOnce-1 {
			err = cmp.Or(err, ctx.Err(), r.allowance.spend(linesAtOnce*lineCost))
		}
	}
	if err == io.EOF {
		return nil
	}
	return err
}

// readLong returns a line that is longer than the buffer and starts with part, or nil if it is too long to keep.
func (r *reader) readLong(ctx context.Context, in *bufio.Reader, part []byte) (_ []byte, err error) {
	length := len(part)
	r.long = append(r.long[:0], part...)
	err = bufio.ErrBufferFull
	for err == bufio.ErrBufferFull && ctx.Err() == nil {
		part, err = in.ReadSlice('\n')
		length += len(part)
		if length <= MaxLine {
			if length > cap(r.long) { // By doubling, since append would copy a long line many times over.
				r.long = append(make([]byte, 0, min(2*length, MaxLine)), r.long...)
			}
			r.long = append(r.long, part...)
		}
	}
	if length > MaxLine || !fitsDecoded(r.long) {
		r.oversized++
		return nil, err
	}
	return r.long, err
}

// readLine applies a line, and reports whether it was valid. Spark writes the event's name first, so events of no
// interest need not be decoded.
func (r *reader) readLine(line []byte, application string, mayBeWrapped bool) bool {
	if rest, ok := bytes.CutPrefix(line, []byte(`{"Event":"`)); ok {
		name, _, _ := bytes.Cut(rest, []byte(`"`))
		return line[len(line)-1] == '}' && r.parser(application).event(name, line)
	}
	var name, category, inner []byte
	s := jsonscan.NewDeep(line, maxNesting)
	for field := range s.Fields {
		switch string(field) {
		case "Event":
			name = s.Text()
		case "category":
			category = s.Loose()
		case "applicationId":
			application = string(s.Loose())
		case "properties":
			inner = s.Loose()
		}
	}
	switch {
	case s.Err() != nil || s.More():
		return false
	case name != nil:
		return r.parser(application).event(name, line)
	case mayBeWrapped && string(category) == "EventLog":
		return r.readLine(inner, application, false)
	}
	return category != nil
}

func (r *reader) parser(application string) *parser {
	p := r.parsers[application]
	if p == nil {
		p = newParser(application)
		r.parsers[application] = p
		r.order = append(r.order, p)
	}
	return p
}
