package policy

// WarehouseFileRows is the number of rows in a warehouse's ideal file.
const WarehouseFileRows = 2 * million

// MirroredFileRows is the number of rows that mirroring puts in a file of a table of the given size.
func MirroredFileRows(tableBytes int64) int64 {
	switch {
	case tableBytes <= 10*GiB:
		return 10 * million
	case tableBytes <= 2560*GiB:
		return 60 * million
	default:
		return 80 * million
	}
}
