package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/refusal"
)

const (
	// SafeRetention is the shortest retention that needs no consent.
	SafeRetention = policy.SafeRetention
	// orphanRetention is all that protects the files of a write in progress.
	orphanRetention = day
)

// VacuumPlan is what a vacuum would delete.
type VacuumPlan struct {
	Mode             string  `json:"mode"` // full or lite
	RetentionSeconds float64 `json:"retention_seconds"`
	// Tombstoned files were removed, or written as change data, by a commit. Orphans are the rest.
	Tombstoned Total `json:"tombstoned"`
	Orphans    Total `json:"orphans"`
	// Notes are sentences for the user.
	Notes []string `json:"notes"`
	// Candidates are the files, a folder after another.
	Candidates []File `json:"-"`
	// Hazard says why another engine's vacuum could delete files that are needed, or is empty.
	Hazard string `json:"-"`

	retention     time.Duration
	cutoff        time.Time
	emptyFolders  []string
	foldersListed int64
	links         map[string]bool
	partial       bool
}

// PlanVacuum reads the log and lists the table, and changes nothing. Options.Now should not be later than the moment
// at which the snapshot was read, if retention is short.
func PlanVacuum(ctx context.Context, snapshot *delta.Snapshot, options VacuumOptions) (VacuumPlan, error) {
	planner := &vacuumPlanner{snapshot: snapshot, now: nowOr(options.Now), lite: options.Lite, sparesOrphans: options.SpareOrphans}
	planner.Notes = []string{}
	if err := planner.chooseRetention(options); err != nil {
		return VacuumPlan{}, err
	}
	if err := planner.plan(ctx); err != nil {
		return VacuumPlan{}, err
	}
	return planner.VacuumPlan, nil
}

type vacuumPlanner struct {
	VacuumPlan
	snapshot      *delta.Snapshot
	now           time.Time
	lite          bool
	sparesOrphans bool
	ownRetention  time.Duration
	named         *namedFiles
	past          *delta.Past
}

func (p *vacuumPlanner) chooseRetention(options VacuumOptions) (err error) {
	if err := p.snapshot.CheckSupported(delta.OpVacuum); err != nil {
		return err
	}
	if p.ownRetention, err = p.snapshot.Metadata.DeletedFileRetention(); err != nil {
		return err
	}
	safe := max(p.ownRetention, SafeRetention)
	p.retention = *cmp.Or(options.Retain, new(max(safe, options.AtLeast)))
	switch {
	case p.retention < 0:
		return errors.New("retention cannot be negative")
	case p.retention < safe && !options.UnsafeShortRetention:
		return refusal.New("a retention of %s is below the %s that this table needs, and can break time travel, "+
			"running queries and Direct Lake models: pass --unsafe-short-retention to accept that", hours(p.retention), hours(safe))
	}
	p.RetentionSeconds, p.cutoff = p.retention.Seconds(), p.now.Add(-p.retention)
	return nil
}

func hours(span time.Duration) string { return strconv.FormatFloat(span.Hours(), 'f', -1, 32) + "h" }

func (p *vacuumPlanner) plan(ctx context.Context) (err error) {
	if p.named, err = readNamedFiles(ctx, p.snapshot, p.cutoff); err != nil {
		return err
	}
	if p.lite {
		if err := p.readHistory(ctx); err != nil {
			return err
		}
		const gap = "Commits have been cleaned from the log since the last vacuum, so "
		switch {
		case p.historyIsVacuumed():
		case p.sparesOrphans:
			p.partial, p.Notes = true, append(p.Notes, gap+"files that they removed may be left. A full vacuum finds those.")
		default:
			p.lite, p.Notes = false, append(p.Notes, gap+"a lite vacuum would miss files. The whole table was listed instead.")
		}
	}
	found := newListing(p.snapshot, p.named, p.cutoff)
	if p.Mode = "full"; p.lite {
		p.Mode, found.only = "lite", p.named.foldersOfExpired()
	}
	if err := found.walk(ctx); err != nil {
		return err
	}
	if missing := found.missingLiveFile(); missing != "" && !p.lite {
		return fmt.Errorf("nothing was deleted: the log says that %s is part of the table, but it is not there", missing)
	}
	// The checkpoint may have dropped the tombstones of files that look like orphans.
	if !p.lite && p.past == nil && slices.ContainsFunc(found.unneeded, func(file listedFile) bool { return file.standing != expired }) {
		if err := p.readHistory(ctx); err != nil {
			return err
		}
		for i, file := range found.unneeded {
			found.unneeded[i].standing = p.named.standing[file.Path]
		}
	}
	if p.choose(found); len(p.Candidates) == 0 {
		return nil
	}
	if err := p.snapshot.CheckWhole(ctx); err != nil {
		return fmt.Errorf("nothing was deleted: %w", err)
	}
	return p.checkOrphansCanBeDated(ctx)
}

func (p *vacuumPlanner) readHistory(ctx context.Context) error {
	past, err := p.named.readPast(ctx, p.snapshot.Version)
	if p.past = &past; err != nil {
		return fmt.Errorf("nothing was deleted: %w", err)
	}
	return nil
}

func (p *vacuumPlanner) choose(found *listing) {
	orphanCutoff := p.now.Add(-max(p.retention, orphanRetention))
	p.named.keepTargets(found.links)
	p.Candidates = slices.Grow(p.Candidates, len(found.unneeded))
	for _, file := range found.unneeded {
		switch {
		case p.named.needs(file.Path, file.standing):
			p.Hazard = file.Path + " may be needed, though the table's latest state does not name it"
		case file.standing == expired:
			p.Tombstoned.include(file.Bytes)
			p.Candidates = append(p.Candidates, file.File)
		case !p.lite && file.modified.Before(orphanCutoff):
			file.Orphan = true
			p.Orphans.include(file.Bytes)
			p.Candidates = append(p.Candidates, file.File)
		}
	}
	for _, folder := range found.emptyFolders {
		if !p.lite && folder.modified.Before(orphanCutoff) {
			p.emptyFolders = append(p.emptyFolders, folder.Path)
		}
	}
	p.foldersListed, p.links, p.Hazard = found.folders, found.links, cmp.Or(found.hazard, p.named.hazard, p.Hazard)
}

// unbrokenHistory is the commits that run without a gap up to the latest.
func (p *vacuumPlanner) unbrokenHistory() []delta.Commit {
	commits := p.past.Commits
	first := max(len(commits)-1, 0)
	for first > 0 && commits[first-1].Version == commits[first].Version-1 {
		first--
	}
	return commits[first:]
}

// historyReaches reports whether every removal since a moment is in a commit that remains.
func (p *vacuumPlanner) historyReaches(moment time.Time) bool {
	commits := p.unbrokenHistory()
	return len(commits) > 0 && (commits[0].Version == 0 || !commits[0].Timestamp.After(moment))
}

// historyIsVacuumed reports whether a completed vacuum has dealt with whatever the commits that are gone removed.
func (p *vacuumPlanner) historyIsVacuumed() bool {
	var started, covered time.Time
	for _, commit := range p.unbrokenHistory() {
		switch commit.Operation {
		case operationStart:
			parameters := commit.Details().Parameters
			millis, err := strconv.ParseInt(cmp.Or(parameters["specifiedRetentionMillis"], parameters["defaultRetentionMillis"]), 10, 64)
			if started = (time.Time{}); err == nil && parameters[partialParameter] == "" {
				started = time.UnixMilli(commit.Timestamp.UnixMilli() - millis)
			}
		case operationEnd:
			if commit.Details().Parameters["status"] == "COMPLETED" && started.After(covered) {
				covered = started
			}
		}
	}
	return p.historyReaches(covered)
}

// checkOrphansCanBeDated refuses to promise a retention for which neither the checkpoint nor the commits can vouch.
func (p *vacuumPlanner) checkOrphansCanBeDated(ctx context.Context) error {
	if p.Orphans.Files == 0 || p.historyReaches(p.cutoff) {
		return nil
	}
	// Raising the retention brings back no tombstone that a checkpoint has dropped.
	remembered, err := p.past.ShortestFileRetention(ctx)
	if remembered = min(remembered, p.ownRetention); err != nil || p.retention <= remembered {
		return err
	}
	return refusal.New("the log remembers removed files for only %s, so it cannot show that %d files which it no longer names "+
		"left the table more than %s ago: use --retain %s, with --unsafe-short-retention if that is under 7 days or the table's own",
		hours(remembered), p.Orphans.Files, hours(p.retention), hours(remembered))
}
