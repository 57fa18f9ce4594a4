package snappy

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"
	"unsafe"

	reference "github.com/klauspost/compress/snappy"
)

const fencedBytes = 256 << 10

// fence is memory between two pages that cannot be touched, so that assembly faults if it reads or writes past an end.
type fence []byte

func newFence(f *testing.F) fence {
	page := os.Getpagesize()
	whole, err := syscall.Mmap(-1, 0, fencedBytes+2*page, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err == nil {
		f.Cleanup(func() { _ = syscall.Munmap(whole) })
		err = syscall.Mprotect(whole[page:][:fencedBytes], syscall.PROT_READ|syscall.PROT_WRITE)
	}
	if err != nil {
		f.Fatal(err)
	}
	return whole[page:][:fencedBytes]
}

func (f fence) place(size int, atEnd bool) []byte {
	if atEnd {
		return f[len(f)-size : len(f) : len(f)]
	}
	return f[:size:size]
}

func (f fence) hold(data []byte, atEnd bool) []byte {
	return append(f.place(len(data), atEnd)[:0], data...)
}

// sized puts before some elements the size that they give as far as they are sound, so that most mutations still decode.
func sized(elements []byte) (stream []byte, size int) {
	for rest := elements; len(rest) > 0; {
		e := parseElement(rest)
		if e.size == 0 {
			break
		}
		size, rest = size+e.length, rest[e.size:]
	}
	return append(binary.AppendUvarint(nil, uint64(size)), elements...), size
}

func seedElements() (seeds [][]byte) {
	random := rand.New(rand.NewPCG(5, 5))
	streams := [][]byte{reference.Encode(nil, slices.Concat([]byte("\x02\x00\x00\x00ab\x01\x00\x00\x00c"), bytes.Repeat([]byte("abc, abcd; "), 60)))}
	for range 12 {
		stream, _ := randomStream(random)
		streams = append(streams, stream)
	}
	for _, stream := range streams {
		_, start := binary.Uvarint(stream)
		seeds = append(seeds, stream[start:])
	}
	return seeds
}

func FuzzDecodeAndSplice(f *testing.F) {
	for i, elements := range seedElements() {
		f.Add(elements, int8(0), uint8(i))
	}
	in, out := newFence(f), newFence(f)
	f.Fuzz(func(t *testing.T, elements []byte, lie int8, sections uint8) {
		stream, size := sized(elements)
		if lie < 0 {
			size = max(size+int(lie)+64, 0)
			stream = append(binary.AppendUvarint(nil, uint64(size)), elements...)
		}
		if max(size, len(stream)) > fencedBytes {
			t.Skip()
		}
		want, refused := reference.DecodeStrict(nil, stream)
		for _, atEnd := range []bool{false, true} {
			var tail Tail
			got := out.place(size, atEnd)
			err := DecodeTail(got, in.hold(stream, atEnd), int(sections%3), &tail)
			if refused == nil && (err != nil || !bytes.Equal(got, want)) || refused != nil && err == nil && EditsQuickly {
				t.Fatalf("%v against %v", err, refused)
			}
			if err != nil || tail.Size == 0 {
				continue
			}
			var splicer Splicer
			values := slices.Concat([]byte("before"), want[size-tail.Size:])
			splicer.AddText([]byte("before"))
			splicer.Add(&tail, stream, got)
			decodesTo(t, &splicer, values)
		}
	})
}

func decodesTo(t *testing.T, splicer *Splicer, values []byte) {
	got, err := reference.DecodeStrict(nil, splicer.Encode(nil, []byte("levels"), []byte("after")))
	if err != nil || string(got) != "levels"+string(values)+"after" {
		t.Fatalf("the spliced stream gives other bytes: %v", err)
	}
}

// Each edit is three bytes: how much to keep before it, how much to drop, and the bit length of its text.
func FuzzEdit(f *testing.F) {
	for i, elements := range seedElements() {
		f.Add(elements, []byte{0, 6, 0, 9, 0, 3, byte(i), 200, byte(5 + i), 255, 1, 0})
	}
	in, patched, blocks := newFence(f), newFence(f), newFence(f)
	f.Fuzz(func(t *testing.T, elements, script []byte) {
		stream, size := sized(elements)
		if max(size, len(stream)) > fencedBytes || len(script) > 300 {
			t.Skip()
		}
		decoded, err := reference.DecodeStrict(nil, stream)
		if err != nil {
			t.Skip()
		}
		var edits []Edit
		var values []byte
		done := 0
		for ; len(script) >= 3; script = script[3:] {
			from := min(done+int(script[0])*(1+int(script[2]>>5)), size)
			edit := Edit{from, min(from+int(script[1]), size), bytes.Repeat(script[:1], 1<<(script[2]&31%18)-1)}
			edits, values, done = append(edits, edit), append(append(values, decoded[done:from]...), edit.Text...), edit.To
		}
		values = append(values, decoded[done:]...)
		for _, atEnd := range []bool{false, true} {
			count := size>>stretchBlockBits + 1
			splicer := Splicer{editor: editor{
				patched: patched.place(len(stream), atEnd),
				byBlock: unsafe.Slice((*stretch)(unsafe.Pointer(&blocks.place(count*int(unsafe.Sizeof(stretch{})), atEnd)[0])), count),
			}}
			splicer.AddEdited(in.hold(stream, atEnd), decoded, edits)
			decodesTo(t, &splicer, values)
		}
	})
}
