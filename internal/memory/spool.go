package memory

import "io"

// Spool is an append-only buffer that spills to the system's temporary folder when the budget runs out. Once written,
// it may be read concurrently.
type Spool struct {
	pool   *blockPool
	blocks []block
	size   int64
}

// NewSpool returns an empty spool, which must be released or drained.
func (b *Budget) NewSpool() *Spool { return &Spool{pool: &b.blocks} }

// Size returns the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

func (s *Spool) Write(data []byte) (written int, err error) {
	for written < len(data) {
		used := s.size % blockSize
		if used == 0 {
			s.blocks = append(s.blocks, s.pool.take())
		}
		last := &s.blocks[len(s.blocks)-1]
		n := copy(last.data[used:], data[written:])
		written += n
		s.size += int64(n)
		if s.size%blockSize == 0 {
			*last, err = s.pool.spillIfOverLimit(*last)
			if err != nil {
				return written, err
			}
		}
	}
	return written, nil
}

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(buf []byte, offset int64) (read int, err error) {
	for read < len(buf) {
		if offset >= s.size {
			return read, io.EOF
		}
		from := s.blocks[offset/blockSize]
		within := offset % blockSize
		part := buf[read:][:min(int64(len(buf)-read), blockSize-within, s.size-offset)]
		if from.data != nil {
			copy(part, from.data[within:])
		} else if _, err := from.file.ReadAt(part, from.offset+within); err != nil {
			return read, err
		}
		read += len(part)
		offset += int64(len(part))
	}
	return read, nil
}

// Drain writes everything out, releasing each block as it goes.
func (s *Spool) Drain(out io.Writer) error {
	defer s.Release()
	var fromDisk []byte
	for len(s.blocks) > 0 {
		first := s.blocks[0]
		size := min(s.size, blockSize)
		var data []byte
		if first.data != nil {
			data = first.data[:size]
		} else {
			if fromDisk == nil {
				fromDisk = make([]byte, blockSize)
			}
			data = fromDisk
			if _, err := s.ReadAt(data, 0); err != nil {
				return err
			}
		}
		if _, err := out.Write(data); err != nil {
			return err
		}
		s.pool.release(first)
		s.blocks = s.blocks[1:]
		s.size -= size
	}
	return nil
}

// Release empties the spool.
func (s *Spool) Release() {
	for _, done := range s.blocks {
		s.pool.release(done)
	}
	s.blocks, s.size = nil, 0
}
