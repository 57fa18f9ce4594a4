package eventlog

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"io"
	"strings"

	"github.com/klauspost/compress/flate"
)

const zipMagic = "PK\x03\x04"

// unzip returns the logs in a zip.
func unzip(file *window, location string) []Log {
	var files []File
	add := func(name string, open func() (io.ReadCloser, error)) {
		name = strings.ReplaceAll(name, `\`, "/")
		if !hidden(name) && !strings.HasSuffix(name, "/") {
			files = append(files, File{Location: location + "/" + name, Name: name, inZip: open})
		}
	}
	archive, err := zip.NewReader(file, file.Size())
	if err == nil {
		archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
		for _, entry := range archive.File {
			add(entry.Name, entry.Open)
		}
		return Group(files)
	}
	salvage(file, add)
	logs := Group(files)
	for i := range logs {
		logs[i].partial = append(logs[i].partial, "the zip is cut short or damaged")
	}
	return logs
}

// salvage walks the entries of a zip that has lost the index at its end.
func salvage(file *window, add func(name string, open func() (io.ReadCloser, error))) {
	section := io.NewSectionReader(file, 0, file.Size())
	in := bufio.NewReader(section)
	short := binary.LittleEndian.Uint16
	for {
		if head, _ := in.Peek(4); len(head) < 4 {
			return
		} else if string(head) != zipMagic {
			_, _ = in.Discard(1) // It has just been peeked at.
			continue
		}
		var header [30]byte
		_, err := io.ReadFull(in, header[:])
		names := make([]byte, int(short(header[26:]))+int(short(header[28:])))
		_, cut := io.ReadFull(in, names)
		if err != nil || cut != nil {
			return
		}
		read, _ := section.Seek(0, io.SeekCurrent)
		start := read - int64(in.Buffered())
		name := string(names[:short(header[26:])])
		if short(header[8:]) == zip.Store {
			size := int64(binary.LittleEndian.Uint32(header[18:]))
			add(name, func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, start, size)), nil })
			_, err = io.CopyN(io.Discard, in, size)
		} else {
			add(name, func() (io.ReadCloser, error) {
				return flate.NewReader(io.NewSectionReader(file, start, file.Size()-start)), nil
			})
			_, err = io.Copy(io.Discard, flate.NewReader(in))
		}
		if err != nil {
			return
		}
	}
}
