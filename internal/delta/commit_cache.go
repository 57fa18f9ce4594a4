package delta

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"time"
)

// CommitCache holds the content of commits, so that checking, planning and repairing a table read each one once. An
// entry is used only while the log's listing shows the same size and modification time. When full, the cache evicts the
// least recently used tables. It is safe for concurrent use.
type CommitCache struct {
	limit int64

	mutex  sync.Mutex
	bytes  int64
	tables map[string]*list.Element // by location
	recent list.List                // of *cachedLog, the latest first
}

type cachedLog struct {
	location string
	bytes    int64
	commits  map[string]cachedCommit // by name
}

type cachedCommit struct {
	modified time.Time
	content  []byte
}

// NewCommitCache returns a cache that holds at most limit bytes.
func NewCommitCache(limit int64) *CommitCache {
	return &CommitCache{limit: limit, tables: map[string]*list.Element{}}
}

// get returns a file's cached content, or nil if it is absent or differs from the listing in size or time.
func (c *CommitCache) get(location string, file LogFile) []byte {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	commit := c.use(location).commits[file.Name]
	if int64(len(commit.content)) != file.Size || !commit.modified.Equal(file.Modified) {
		return nil
	}
	return commit.content
}

func (c *CommitCache) put(location string, file LogFile, content []byte) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	log := c.use(location)
	growth := int64(len(content) - len(log.commits[file.Name].content))
	if log.bytes+growth > c.limit { // If a log does not fit, keep the commits that were read first.
		return
	}
	log.commits[file.Name] = cachedCommit{file.Modified, slices.Clone(content)}
	log.bytes += growth
	c.bytes += growth
	for c.bytes > c.limit {
		oldest := c.recent.Remove(c.recent.Back()).(*cachedLog)
		delete(c.tables, oldest.location)
		c.bytes -= oldest.bytes
	}
}

// use returns a table's entry, and marks it as the most recently used.
func (c *CommitCache) use(location string) *cachedLog {
	element := c.tables[location]
	if element == nil {
		element = c.recent.PushFront(&cachedLog{location: location, commits: map[string]cachedCommit{}})
		c.tables[location] = element
	}
	c.recent.MoveToFront(element)
	return element.Value.(*cachedLog)
}

// cachedCommit returns a commit's content if the table's cache has it as it is listed, or else nil.
func (t Table) cachedCommit(file LogFile) []byte {
	if t.Cache == nil || file.Size == 0 {
		return nil
	}
	return t.Cache.get(t.Location(), file)
}

// readLogFile returns the content of a JSON file in the log, which the caller must not modify. Unless cached is true,
// it is read into buffer if that has room.
func (t Table) readLogFile(ctx context.Context, file LogFile, buffer []byte) (content []byte, cached bool, err error) {
	if content := t.cachedCommit(file); content != nil {
		return content, true, nil
	}
	content, err = t.Store.Read(ctx, t.LogName(file.Name), buffer)
	// If the size differs, the file was not listed or is still being written.
	if err == nil && t.Cache != nil && file.Size > 0 && int64(len(content)) == file.Size {
		t.Cache.put(t.Location(), file, content)
	}
	return content, false, err
}
