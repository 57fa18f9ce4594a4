package memory

import (
	"fmt"
	"os"
	"sync"
)

const blockSize = 64 << 10

// block is in memory or, if data is nil, at an offset of the scratch file.
type block struct {
	data   *[blockSize]byte
	file   *os.File
	offset int64
}

// blockPool hands out the blocks of all spools, and keeps those past its limit in one scratch file.
type blockPool struct {
	mutex sync.Mutex
	limit int
	lent  int // of the limit, to an Overdraft
	inUse int
	idle  []*[blockSize]byte

	scratch     *os.File
	scratchSize int64
	idleOffsets []int64
}

func (p *blockPool) take() block {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.inUse++
	if len(p.idle) == 0 {
		p.grow()
	}
	return block{data: pop(&p.idle)}
}

// grow takes more blocks at once as more are in use, since large pages save most of the cost of touching new memory.
func (p *blockPool) grow() {
	const mostBlocks = 256
	slab := make([][blockSize]byte, max(min(p.inUse, p.limit-p.lent-p.inUse, mostBlocks), 1))
	preferLargePages(slab)
	for i := range slab {
		p.idle = append(p.idle, &slab[i])
	}
}

// lend lowers the limit by some bytes until the next call, and lets go of the idle blocks.
func (p *blockPool) lend(bytes int64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.lent = min(int(max(bytes, 0)/blockSize), p.limit)
	if p.lent > 0 {
		p.idle = nil
	}
}

// settle moves a full block to disk if too many are in memory.
func (p *blockPool) settle(full block) (block, error) {
	onDisk, err := p.placeOnDisk()
	if onDisk.file == nil {
		return full, err
	}
	if _, err := onDisk.file.WriteAt(full.data[:], onDisk.offset); err != nil {
		p.release(onDisk)
		return full, fmt.Errorf("spool past the memory budget: %w", err)
	}
	p.release(full)
	return onDisk, nil
}

func (p *blockPool) placeOnDisk() (block, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.inUse <= p.limit-p.lent {
		return block{}, nil
	}
	if p.scratch == nil {
		var err error
		if p.scratch, err = os.CreateTemp("", "laketune-spool-"); err != nil {
			return block{}, fmt.Errorf("spool past the memory budget: %w", err)
		}
		// Without a name the file cannot outlive a killed process. Windows refuses, and removes it on release.
		_ = os.Remove(p.scratch.Name())
	}
	if len(p.idleOffsets) == 0 {
		p.idleOffsets = append(p.idleOffsets, p.scratchSize)
		p.scratchSize += blockSize
	}
	return block{file: p.scratch, offset: pop(&p.idleOffsets)}, nil
}

func (p *blockPool) release(done block) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if done.data != nil {
		p.inUse--
		if p.lent == 0 || len(p.idle) == 0 {
			p.idle = append(p.idle, done.data)
		}
		return
	}
	p.idleOffsets = append(p.idleOffsets, done.offset)
	if int64(len(p.idleOffsets))*blockSize == p.scratchSize {
		_ = p.scratch.Close()
		_ = os.Remove(p.scratch.Name())
		p.scratch, p.scratchSize, p.idleOffsets = nil, 0, nil
	}
}

func pop[T any](stack *[]T) T {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}
