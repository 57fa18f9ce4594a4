package delta

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"github.com/laketune/laketune/internal/jsonscan"
	"github.com/laketune/laketune/internal/memory"
)

// actions is the content of one log file, or the part of a Parquet checkpoint that is not file actions.
type actions struct {
	file        LogFile
	fingerprint uint64
	size        int
	commit      Commit

	files        []fileAction // in the log's order
	superseded   []bool       // for each file action in the log, whether a snapshot has dropped it for a later one
	statsDropped bool
	changeFiles  []string

	// Only the newest protocol and metadata matter, so they stay JSON until then.
	protocol, metadata []byte
	transactions       []SetTransaction
	domains            []DomainMetadata

	sidecars          []string
	checkpointVersion *int64
}

// fileAction is an add or a remove. Its Stats are still escaped as in the log.
type fileAction struct {
	Remove
	key     fileKey
	removed bool
}

// Past largeLogFile bytes, counting the lines costs less than growing the list of actions and then copying it.
// shortFileAction keeps a file of blank lines from reserving much memory.
const (
	largeLogFile    = 1 << 20
	shortFileAction = 128
)

// actionParser parses actions from JSON. Its results do not point into the input.
type actionParser struct {
	strings arena
	maps    mapCache
	files   []fileAction
	scratch []byte
}

func (p *actionParser) parse(data []byte, keepStats bool) (*actions, error) {
	found := &actions{statsDropped: !keepStats}
	p.files = p.files[:0]
	isLarge := len(data) > largeLogFile
	if isLarge {
		p.files = make([]fileAction, 0, min(bytes.Count(data, []byte{'\n'})+1, len(data)/shortFileAction))
	}
	s := jsonscan.New(data)
	for s.More() {
		for name := range s.Fields {
			if err := p.action(&s, name, found); err != nil && s.Err() == nil {
				return nil, fmt.Errorf("%s action: %w", name, err)
			}
		}
	}
	if isLarge {
		found.files, p.files = p.files, nil
	} else {
		found.files = slices.Clone(p.files)
	}
	found.noteZOrder()
	return found, s.Err()
}

func (a *actions) noteZOrder() {
	commit := &a.commit
	if commit.Operation != "OPTIMIZE" || commit.EngineInfo == EngineInfo || len(commit.Details().Parameters["zOrderBy"]) <= len("[]") {
		return
	}
	for i := range a.files {
		if file := &a.files[i]; !file.removed {
			commit.ZOrdered = append(commit.ZOrdered, &Add{Path: file.Path, PartitionValues: file.PartitionValues})
		}
	}
}

func (p *actionParser) action(s *jsonscan.Scanner, name []byte, into *actions) error {
	switch string(name) {
	case "add":
		return p.fileAction(s, false, into)
	case "remove":
		return p.fileAction(s, true, into)
	case "commitInfo":
		p.commitInfo(s.Skip(), &into.commit)
	case "protocol":
		into.protocol = slices.Clone(s.Skip())
	case "metaData":
		into.metadata = slices.Clone(s.Skip())
	case "txn":
		return appendDecoded(&into.transactions, s.Skip())
	case "domainMetadata":
		return appendDecoded(&into.domains, s.Skip())
	case "cdc":
		into.changeFiles = append(into.changeFiles, p.pathOf(s))
	case "sidecar":
		into.sidecars = append(into.sidecars, p.pathOf(s))
	case "checkpointMetadata":
		for field := range s.Fields {
			if string(field) == "version" {
				into.checkpointVersion = new(s.Int())
			}
		}
	}
	return nil
}

func appendDecoded[T any](list *[]T, text []byte) error {
	var value T
	err := json.Unmarshal(text, &value)
	*list = append(*list, value)
	return err
}

func (p *actionParser) pathOf(s *jsonscan.Scanner) (logPath string) {
	for field := range s.Fields {
		if string(field) == "path" {
			logPath = p.strings.keep(s.Text())
		}
	}
	return logPath
}

func (p *actionParser) fileAction(s *jsonscan.Scanner, removed bool, into *actions) (err error) {
	// The memory budget assumes actions of the usual length. Very short ones would take twenty times the file's size.
	grown := 2 * int64(len(p.files)) * int64(unsafe.Sizeof(fileAction{}))
	if len(p.files) == cap(p.files) && !memory.Fits(grown, memory.Whole) {
		return memory.Refuse("so many", grown, memory.Whole)
	}
	p.files = append(p.files, fileAction{removed: removed})
	file := &p.files[len(p.files)-1]
	file.NumRecords = -1
	for field := range s.Fields {
		switch string(field) {
		case "path":
			logPath := s.Text()
			file.Path = p.strings.keep(logPath)
			file.key = pathKey(logPath)
		case "partitionValues":
			err = p.maps.setPartition(&file.Add, s.Skip())
		case "size":
			file.Size = s.Int()
		case "modificationTime":
			file.ModificationTime = s.Int()
		case "dataChange":
			into.commit.DataChange = s.Bool() || into.commit.DataChange
		case "stats":
			if !removed {
				p.stats(s.Escaped(), &file.Add, !into.statsDropped)
			}
		case "tags":
			if !removed {
				err = p.maps.setTags(&file.Add, s.Skip())
			}
		case "deletionVector":
			file.DeletionVector, err = parseDeletionVector(s, &p.strings)
		case "baseRowId":
			file.BaseRowID = new(s.Int())
		case "defaultRowCommitVersion":
			file.DefaultRowCommitVersion = new(s.Int())
		case "clusteringProvider":
			file.ClusteringProvider = p.strings.keep(s.Text())
		case "deletionTimestamp":
			file.DeletionTimestamp = s.Int()
		case "extendedFileMetadata":
			file.ExtendedFileMetadata = s.Bool()
		}
		if err != nil {
			return err
		}
	}
	if file.Path == "" {
		return errors.New("it has no path")
	}
	file.key = logicalKey(file.key, file.DeletionVector)
	if removed {
		into.commit.FilesRemoved++
	} else {
		into.commit.FilesAdded++
		into.commit.BytesAdded += file.Size
	}
	return nil
}

func (p *actionParser) stats(escaped []byte, file *Add, keep bool) {
	if keep {
		file.Stats = p.strings.keep(escaped)
	}
	file.NumRecords = leadingCount(escaped, `{\"numRecords\":`)
	if file.NumRecords < 0 {
		p.scratch = jsonscan.AppendUnescaped(p.scratch[:0], escaped)
		file.NumRecords = numRecords(p.scratch)
	}
}

// parseDeletionVector returns a deletion vector descriptor, or nil for the blank one that some writers put in
// checkpoints.
func parseDeletionVector(s *jsonscan.Scanner, strings *arena) (*DeletionVector, error) {
	vector := &DeletionVector{}
	var offset, size int64
	for field := range s.Fields {
		switch string(field) {
		case "storageType":
			vector.StorageType = strings.keep(s.Text())
		case "pathOrInlineDv":
			vector.PathOrInlineDV = strings.keep(s.Text())
		case "offset":
			offset = s.Int()
			vector.Offset = new(int32(offset))
		case "sizeInBytes":
			size = s.Int()
			vector.SizeInBytes = int32(size)
		case "cardinality":
			vector.Cardinality = s.Int()
		}
	}
	if vector.StorageType == "" && vector.PathOrInlineDV == "" && vector.Cardinality == 0 {
		return nil, s.Err()
	}
	if min(offset, size, vector.Cardinality) < 0 || max(offset, size) > math.MaxInt32 {
		return nil, errors.New("its deletion vector has an impossible offset, size or cardinality")
	}
	return vector, s.Err()
}

// commitInfo parses a commitInfo action. Its content is free-form, so a field of an unexpected type is not an error.
func (p *actionParser) commitInfo(text []byte, commit *Commit) {
	commit.Info = p.strings.keep(text)
	var millis int64
	s := jsonscan.New(text)
	for field := range s.Fields {
		switch string(field) {
		case "timestamp":
			millis, _ = strconv.ParseInt(string(s.Loose()), 10, 64)
		case "inCommitTimestamp":
			commit.inCommitTimestamp, _ = strconv.ParseInt(string(s.Loose()), 10, 64)
		case "operation":
			commit.Operation = p.strings.keep(s.Loose())
		case "engineInfo":
			commit.EngineInfo = p.strings.keep(s.Loose())
		case "clientVersion": // Older delta-rs names itself only here.
			if commit.EngineInfo == "" {
				commit.EngineInfo = p.strings.keep(s.Loose())
			}
		case "txnId":
			commit.txnID = p.strings.keep(s.Loose())
		}
	}
	millis = cmp.Or(commit.inCommitTimestamp, millis)
	if millis != 0 {
		commit.Timestamp = time.UnixMilli(millis).UTC()
	}
}
