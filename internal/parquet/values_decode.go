package parquet

import "encoding/binary"

type encoding int

const (
	encodingPlain           encoding = 0
	encodingPlainDictionary encoding = 2
	encodingRLE             encoding = 3
	encodingBitPacked       encoding = 4
	encodingDelta           encoding = 5
	encodingDeltaLength     encoding = 6
	encodingDeltaByteArray  encoding = 7
	encodingDictionary      encoding = 8
	encodingByteStreamSplit encoding = 9
	encodingALP             encoding = 10
)

var errShortValues = corrupt("a page's values end early")

// valueDecoder decodes every encoding except dictionary indices. Its Values are valid until its next use.
type valueDecoder struct {
	own                Values
	integers, prefixes []uint64
}

func (d *valueDecoder) decode(column *Column, how encoding, data []byte, count int, room *claim) (Values, error) {
	d.own.Reset(column.Width())
	var err error
	switch {
	case count == 0:
	case how == encodingPlain && column.Type == Boolean:
		err = d.plainBooleans(data, count)
	case how == encodingPlain && column.Type == ByteArray:
		return d.plainByteArrays(data, count)
	case how == encodingPlain:
		if count > len(data)/d.own.Width {
			return Values{}, errShortValues
		}
		return Values{Width: d.own.Width, Data: data[:count*d.own.Width]}, nil
	case how == encodingRLE && column.Type == Boolean:
		data, _, err = cutPrefixed(data)
		if err == nil {
			d.own.Data, err = decodeLevels(d.own.Data, data, count, 1, false)
		}
	case how == encodingDelta && (column.Type == Int32 || column.Type == Int64):
		err = d.deltaIntegers(data, count)
	case how == encodingDeltaLength && column.Type == ByteArray:
		err = d.deltaByteArrays(data, count, false, room)
	case how == encodingDeltaByteArray && (column.Type == ByteArray || column.Type == FixedLenByteArray):
		err = d.deltaByteArrays(data, count, true, room)
	case how == encodingByteStreamSplit && column.Type != ByteArray && column.Type != Boolean:
		err = d.byteStreams(data, count)
	case how == encodingALP && column.isFloating():
		if err = room.add(count * d.own.Width); err == nil {
			err = d.alp(data, count)
		}
	default:
		err = corrupt("encoding %d is not supported for %s", how, column.Type)
	}
	return d.own, err
}

// cutPrefixed splits off bytes that start with their length.
func cutPrefixed(data []byte) (part, rest []byte, err error) {
	if len(data) < lengthPrefix || int(binary.LittleEndian.Uint32(data)) > len(data)-lengthPrefix {
		return nil, nil, errShortRun
	}
	end := lengthPrefix + int(binary.LittleEndian.Uint32(data))
	return data[lengthPrefix:end], data[end:], nil
}

func (d *valueDecoder) plainBooleans(data []byte, count int) error {
	if count > len(data)*8 {
		return errShortValues
	}
	d.own.Data = resize(d.own.Data, count+8)
	unpackLevels(d.own.Data, data, count, 1)
	d.own.Data = d.own.Data[:count]
	return nil
}

func (d *valueDecoder) plainByteArrays(data []byte, count int) (Values, error) {
	if count > len(data)/lengthPrefix {
		return Values{}, errShortValues
	}
	offsets := resize(d.own.Offsets, count+1)
	end := 0
	d.own.Offsets = offsets
	for i := range offsets[:count] {
		if end+lengthPrefix > len(data) {
			return Values{}, errShortValues
		}
		offsets[i] = uint32(end)
		end += lengthPrefix + int(binary.LittleEndian.Uint32(data[end:end+lengthPrefix]))
	}
	if end > len(data) {
		return Values{}, errShortValues
	}
	offsets[count] = uint32(end)
	return Values{Data: data, Offsets: offsets}, nil
}

func (d *valueDecoder) byteStreams(data []byte, count int) error {
	width := d.own.Width
	if len(data) != count*width {
		return errShortValues
	}
	d.own.Data = resize(d.own.Data, len(data))
	for stream := range width {
		for i, b := range data[stream*count : (stream+1)*count] {
			d.own.Data[i*width+stream] = b
		}
	}
	return nil
}

func (d *valueDecoder) deltaIntegers(data []byte, count int) (err error) {
	d.integers, _, err = decodeDeltas(d.integers, data, count)
	if err != nil {
		return err
	}
	d.own.Data = resize(d.own.Data, count*d.own.Width)
	if d.own.Width == 8 {
		copy(View[uint64](d.own.Data), d.integers)
		return nil
	}
	narrow := View[uint32](d.own.Data)
	for i, value := range d.integers {
		narrow[i] = uint32(value)
	}
	return nil
}

// deltaByteArrays reads lengths and then bytes; if prefixed, each value also starts with part of the one before.
func (d *valueDecoder) deltaByteArrays(data []byte, count int, prefixed bool, room *claim) (err error) {
	if prefixed {
		d.prefixes, data, err = decodeDeltas(d.prefixes, data, count)
		if err != nil {
			return err
		}
	}
	d.integers, data, err = decodeDeltas(d.integers, data, count)
	if err != nil {
		return err
	}
	size := 0
	for i, length := range d.integers {
		size += lengthPrefix + int(uint32(length))
		if prefixed {
			size += int(uint32(d.prefixes[i]))
		}
	}
	if size > maxPageBytes {
		return corrupt("a page decodes to more than the limit of %d bytes", maxPageBytes)
	}
	if err := room.add(size); err != nil {
		return err
	}
	var value []byte
	for i, length := range d.integers {
		kept := 0
		added := int(uint32(length))
		if prefixed {
			kept = int(uint32(d.prefixes[i]))
		}
		if kept > len(value) || added > len(data) || d.own.Width != 0 && kept+added != d.own.Width {
			return errShortValues
		}
		value = append(value[:kept], data[:added]...)
		data = data[added:]
		d.own.Append(value)
	}
	return nil
}

// decodeDeltas reads DELTA_BINARY_PACKED. Sums wrap, so the low half is right for 32-bit columns too.
func decodeDeltas(buf []uint64, data []byte, count int) (values []uint64, rest []byte, err error) {
	var header [3]uint64
	for i := range header {
		var n int
		header[i], n = binary.Uvarint(data)
		if n <= 0 {
			return nil, nil, errShortValues
		}
		data = data[n:]
	}
	blockSize, miniblocks, total := header[0], header[1], header[2]
	first, n := binary.Varint(data)
	if n <= 0 || total != uint64(count) || miniblocks == 0 || miniblocks > blockSize ||
		blockSize > maxPageEntries || blockSize%(miniblocks*8) != 0 {
		return nil, nil, corrupt("a delta-encoded page has a bad header")
	}
	data = data[n:]
	values = resize(buf, count)
	previous := uint64(first)
	perMiniblock := int(blockSize / miniblocks)
	values[0] = previous
	for left := values[1:]; len(left) > 0; {
		smallest, n := binary.Varint(data)
		if n <= 0 || len(data)-n < int(miniblocks) {
			return nil, nil, errShortValues
		}
		widths := data[n : n+int(miniblocks)]
		data = data[n+len(widths):]
		for i := 0; i < len(widths) && len(left) > 0; i++ {
			width := int(widths[i])
			deltas := left[:min(perMiniblock, len(left))]
			if width > 64 || (len(deltas)*width+7)/8 > len(data) {
				return nil, nil, errShortValues
			}
			if width == 0 {
				clear(deltas)
			} else {
				unpack(deltas, data, width)
			}
			for j, delta := range deltas {
				previous += delta + uint64(smallest)
				deltas[j] = previous
			}
			data = data[min(perMiniblock*width/8, len(data)):]
			left = left[len(deltas):]
		}
	}
	return values, data, nil
}
