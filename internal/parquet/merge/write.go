package merge

import (
	"cmp"
	"context"
	"io"
	"math"

	"github.com/laketune/laketune/internal/parquet"
)

const (
	// overTarget is how far a file may pass its target to save making another. With one batch on top it is still
	// under a quarter, and two files that share such a size are each over half a target.
	overTarget = 0.2
	// batchesPerFile bounds how far past its goal a file is cut.
	batchesPerFile = 32
	// nearGoal is the share of its goal at which a file ends with its row group, rather than start a sliver of one.
	nearGoal = 0.9
	// breakSlack is how far from its goal a file may end in order to end at a break.
	breakSlack = 0.2
)

// Options shape the output.
type Options struct {
	Schema *parquet.Schema
	Writer parquet.WriterOptions
	// TargetBytes is the file size to aim for, and RowGroupRows the most rows in a row group.
	TargetBytes, RowGroupRows int64
	// AimBytes, if set, is a smaller size to aim for. Files still stay above half of the target.
	AimBytes int64
	// HeldBytes is about how much of the input one batch may hold.
	HeldBytes int64
	// Key asks for digests. Without it they count rows only.
	Key *Key
	// Break, if set, gives the best row for a file to end at.
	Break func(Cut) (row int64, found bool)
}

// Cut is, in rows of the input, where a file starts, where it would reach its goal, and the range in which it may end.
type Cut struct{ Start, Goal, Least, Most int64 }

// File describes a finished file. Its digest is that of the input rows that went into it.
type File struct {
	Digest
	Size    int64
	Columns []parquet.Summary
	// OrderDropped is set if a row group is not in the order that the writer's hints gave.
	OrderDropped bool
}

// Output takes files one after another.
type Output interface {
	Create() (io.Writer, error)
	Finish(File) error
}

// Write cuts the input into files by the bytes written, since small inputs can shrink tenfold. From the shrinkage so
// far it predicts the rest, so that files, and the row groups in each, come out even.
func Write(ctx context.Context, input Input, output Output, options Options) error {
	c := cutter{Options: options, walker: newWalker(input, options.Schema.Columns, options.Key)}
	defer c.close()
	for {
		if more, err := c.more(); !more {
			return err
		}
		out, err := output.Create()
		if err != nil {
			return err
		}
		file, err := c.writeFile(ctx, out)
		if err != nil {
			return err
		}
		if err := output.Finish(file); err != nil {
			return err
		}
		c.finishedRows, c.finishedBytes, c.breakAt = c.finishedRows+file.Rows, c.finishedBytes+file.Size, 0
	}
}

type cutter struct {
	Options
	*walker
	writer                                     *parquet.Writer
	consumedBytes, finishedBytes, finishedRows int64
	// breakAt, unless zero, is the row of this file at which it is to end.
	breakAt int64
	// measureAt is the consumedBytes before which the file cannot have reached its goal.
	measureAt int64
}

func (c *cutter) writeFile(ctx context.Context, out io.Writer) (file File, err error) {
	if c.writer == nil {
		c.writer = parquet.NewWriter(out, c.Schema, c.Writer)
	} else {
		c.writer.Restart(out)
	}
	writer := c.writer
	defer writer.Abandon()
	if err = c.fill(ctx, writer); err == nil {
		file.Digest, err = c.takeDigest(), writer.Close()
	}
	file.Size, file.Columns = writer.SizeAtMost(), writer.Summaries()
	file.OrderDropped = writer.OrderDropped()
	return file, err
}

func (c *cutter) fill(ctx context.Context, writer *parquet.Writer) error {
	var groupStart int64
	groupEnd, growth := evenShare(c.left().Rows, c.RowGroupRows), 1.0
	for {
		batchBytes := min(c.HeldBytes, int64(float64(c.TargetBytes)/batchesPerFile/growth))
		batch, err := c.step(ctx, Amount{min(groupEnd, cmp.Or(c.breakAt, groupEnd)) - c.rows, batchBytes},
			func(column int, page *parquet.Page) error { return writer.Column(column).Write(page) })
		if err != nil {
			return err
		}
		c.consumedBytes += batch.Bytes
		if err := c.report(); err != nil {
			return err
		}
		if more, err := c.more(); !more {
			return err
		}
		size := writer.SizeAtMost()
		growth = max(1, c.outputPerInput(size))
		if full, err := c.full(writer, c.rows, size); full || err != nil {
			return err
		}
		if groupEnd = c.groupEnd(groupStart, c.rows, size); c.rows < groupEnd {
			continue
		}
		if err := writer.EndRowGroup(); err != nil {
			return err
		}
		size = writer.SizeAtMost()
		if goal, last := c.goal(size); !last && c.Break == nil && float64(size) >= nearGoal*float64(goal) {
			return nil
		}
		groupStart = c.rows
		groupEnd = c.groupEnd(groupStart, c.rows, size)
	}
}

func (c *cutter) outputPerInput(size int64) float64 {
	return float64(c.finishedBytes+size) / float64(max(c.consumedBytes, 1))
}

// goal gives the size at which to cut a file that has reached size, and whether the rest of the input should fit in it.
func (c *cutter) goal(size int64) (goal int64, last bool) {
	target := float64(cmp.Or(c.AimBytes, c.TargetBytes))
	expected := float64(size) + float64(c.left().Bytes)*c.outputPerInput(size)
	files := math.Ceil(expected/target - overTarget)
	if files <= 1 || expected < float64(c.TargetBytes)*(1+overTarget) {
		return int64(float64(c.TargetBytes) * (1 + overTarget)), true
	}
	return int64(expected / files), false
}

// full measures the file, which means compressing its pending pages, only when there may be something to decide.
func (c *cutter) full(writer *parquet.Writer, rows, sizeAtMost int64) (bool, error) {
	if rows != c.breakAt && (sizeAtMost < c.decisionSize(sizeAtMost) || c.consumedBytes < c.measureAt) {
		return false, nil
	}
	size, err := writer.Measure()
	goal, last := c.goal(size)
	if c.Break != nil && !last && c.breakAt == 0 && size >= c.decisionSize(size) {
		rowAt := func(bytes float64) int64 { return c.finishedRows + int64(bytes*float64(rows)/float64(size)) }
		least := max(float64(goal)*(1-breakSlack), float64(c.TargetBytes)*0.55)
		most := min(float64(goal)*(1+breakSlack), float64(c.TargetBytes)*(1+overTarget-0.02))
		if row, found := c.Break(Cut{c.finishedRows, rowAt(float64(goal)), max(rowAt(least), c.finishedRows+rows), rowAt(most)}); found {
			c.breakAt = row - c.finishedRows
		}
	}
	if rows == c.breakAt {
		c.breakAt = 0
		return size >= c.TargetBytes/2, err
	}
	c.measureAt = c.consumedBytes + int64(float64(c.decisionSize(size)-size)/2/max(1, c.outputPerInput(size)))
	if c.breakAt != 0 {
		goal = c.decisionSize(size)
	}
	return size >= goal, err
}

// decisionSize is the next size at which to act: to choose a break, to give up on it, or to cut.
func (c *cutter) decisionSize(size int64) int64 {
	goal, last := c.goal(size)
	switch {
	case c.breakAt != 0:
		return int64(float64(c.TargetBytes) * (1 + overTarget))
	case c.Break != nil && !last:
		return int64(float64(goal) * (1 - breakSlack - 0.05))
	}
	return goal
}

// groupEnd gives the row at which the row group should end, in a file that has these rows and this size so far.
func (c *cutter) groupEnd(groupStart, rows, size int64) int64 {
	fileRows := rows + c.left().Rows
	if goal, last := c.goal(size); !last {
		fileRows = min(fileRows, int64(float64(rows)*float64(goal)/float64(size)))
	}
	return groupStart + evenShare(fileRows-groupStart, c.RowGroupRows)
}

// evenShare divides rows into the fewest groups of at most limit. The rows are an estimate, so a lone group may fill up.
func evenShare(rows, limit int64) int64 {
	if rows <= limit {
		return limit
	}
	groups := (rows-1)/limit + 1
	return (rows-1)/groups + 1
}
