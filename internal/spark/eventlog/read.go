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

	"github.com/laketune/laketune/internal/delta/jsonscan"
	"github.com/laketune/laketune/internal/finding"
)

const (
	// MaxLine is the longest event that is read.
	MaxLine = 64 << 20
	// maxNesting allows for plans some thousands of operators deep.
	maxNesting = 10_000
	// sniffed is how far into a file an event must show.
	sniffed = 64 << 10
)

// Read gives the applications in a log: one, unless it is a zip or the output of Fabric's diagnostic emitter.
// Whatever is cut or damaged is left out, and named in Partial.
func (l Log) Read(ctx context.Context) ([]*Application, error) { return l.read(ctx, nil) }

// read takes the allowance of the zip that the log is in, if it is in one.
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
			failure, r.partial = cmp.Or(failure, err), append(r.partial, describe(part, err))
		}
	}
	if len(r.order) == 0 {
		return nil, cmp.Or(failure, ErrNoLog)
	}
	if r.unreadable > 0 {
		r.partial = append(r.partial, finding.Count(r.unreadable, "line")+" could not be read")
	}
	if r.oversized > 0 {
		r.partial = append(r.partial, fmt.Sprintf("%s above %s, or too large for --memory, went unread", finding.Count(r.oversized, "line"), finding.Size(MaxLine)))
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

// reader hands lines to the parser of their application.
type reader struct {
	parsers               map[string]*parser
	order                 []*parser
	partial               []string
	unreadable, oversized int
	long                  []byte
	allowance             *allowance // of the file being read
}

// readFile gives applications only for a zip.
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
	file, head := &window{ctx: ctx, File: opened}, make([]byte, len(zipMagic))
	if _, err := file.ReadAt(head, 0); err != nil || string(head) != zipMagic {
		return nil, r.readLines(ctx, io.NewSectionReader(file, 0, file.Size()))
	}
	var applications []*Application
	var failures []string
	for _, log := range unzip(file, part.Location) {
		more, err := log.read(ctx, r.allowance)
		if applications = append(applications, more...); err != nil && !errors.Is(err, ErrNoLog) {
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
	switch head, err := in.Peek(sniffed); {
	case mentions(head, `"Event"`, `"fabricLivyId"`) || len(r.order) > 0:
	case err != nil && err != io.EOF:
		return err
	default:
		return ErrNoLog
	}
	const linesAtOnce = 1024
	for count := 0; err == nil; count++ {
		var line []byte
		if line, err = in.ReadSlice('\n'); err == bufio.ErrBufferFull {
			line, err = r.readLong(ctx, in, line)
		}
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) > 0 && !r.readLine(line, "", true) {
			r.unreadable++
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

func (r *reader) readLong(ctx context.Context, in *bufio.Reader, part []byte) (_ []byte, err error) {
	length := len(part)
	for r.long, err = append(r.long[:0], part...), bufio.ErrBufferFull; err == bufio.ErrBufferFull && ctx.Err() == nil; {
		part, err = in.ReadSlice('\n')
		if length += len(part); length <= MaxLine {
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

// readLine reports whether the line was sound. Spark names the event first, which spares decoding those of no interest.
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
		r.parsers[application], r.order = p, append(r.order, p)
	}
	return p
}
