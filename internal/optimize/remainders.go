package optimize

import (
	"context"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/layout"
)

// mergeRemainders tries the bins that another run would make of the files that this one has written or left alone, so
// that another run commits nothing. It takes no other files: with others appending, the work would never end.
func (o *optimization) mergeRemainders(ctx context.Context) error {
	for {
		remainders := o.remainders()
		if len(o.untriedBins(slices.Collect(maps.Values(remainders)))) == 0 {
			return nil
		}
		snapshot, err := o.open(ctx)
		if err != nil {
			return err
		}
		var live []delta.Add
		_, err = facts.Sum(ctx, snapshot, delta.AllFields, func(file *delta.Add) {
			if _, remains := remainders[file.Path]; remains {
				live = append(live, *file.Clone())
			}
		})
		if err != nil {
			return err
		}
		err = o.rewrite(ctx, snapshot, o.untriedBins(live))
		if err != nil || len(o.written)+len(o.declined) >= len(remainders) {
			return err
		}
	}
}

// remainders returns the files that were written or left alone, by path.
func (o *optimization) remainders() map[string]delta.Add {
	files := maps.Clone(o.written)
	for path, declined := range o.declined {
		files[path] = declined.file
	}
	return files
}

func (o *optimization) untriedBins(files []delta.Add) [][]delta.Add {
	rules := o.selection.Rules
	rules.Sorting = layout.KeepOrder
	bins, _ := rules.Bins(files)
	return slices.DeleteFunc(bins, func(bin []delta.Add) bool { return o.tried[identify(bin)] })
}

// binID tells a bin from any other, whatever the order of its files.
type binID uint64

func identify(bin []delta.Add) (id binID) {
	for i := range bin {
		id += binID(xxh3.HashString(bin[i].Path))
	}
	return id
}
