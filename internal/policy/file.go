package policy

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/finding"
)

// FileName is what a policy file is called unless the user names another.
const FileName = "laketune.yaml"

// FormatVersion is the newest version of the policy file. Every older one must still be read.
const FormatVersion = 1

// File is a policy file. Its zero value asks for nothing.
type File struct {
	// Path is the file's name, as the user gave it.
	Path string
	// Targets are URLs and paths. Load makes the paths absolute, from the file's folder.
	Targets []string
	Exclude []Pattern
	SKU     SKU
	Deep    bool
	// Defaults hold for every table. Each of the Rules that match is laid over them, in order.
	Defaults Rule
	Rules    []TableRule
	Budget   Budget
	Calendar
	Webhook Webhook
}

// Pattern stands for tables as --include does, and knows its line in the file.
type Pattern struct {
	Text string
	Line int
}

// IsPlain reports whether the pattern has no wildcard.
func (p Pattern) IsPlain() bool { return !strings.ContainsAny(p.Text, "*?[") }

// TableRule is a rule and the tables that it is for.
type TableRule struct {
	Tables []Pattern
	Rule
}

// Rule is what a policy says of one table. A zero field was left open.
type Rule struct {
	Choices
	// Allow is the consent that --allow gives. Deny forbids actions, and beats any consent.
	Allow, Deny []finding.Action
	Engine      finding.Engine
	// Silence names the checks whose findings are neither shown nor acted on.
	Silence  []string
	Excluded bool
}

// Budget bounds the work of one run. A zero field sets no bound.
type Budget struct {
	Bytes int64
	Time  time.Duration
}

// Webhook is where the service reports. At most one field is set.
type Webhook struct {
	URL string
	// URLVariable names the environment variable that holds the URL.
	URLVariable string
}

// Address gives the URL, which is a secret, or is empty if there is no webhook.
func (w Webhook) Address() (string, error) {
	if w.URLVariable == "" {
		return w.URL, nil
	}
	address := os.Getenv(w.URLVariable)
	if err := checkWebURL(address); err != nil {
		return "", fmt.Errorf("the webhook's variable %s: %w", w.URLVariable, err)
	}
	return address, nil
}

// RuleFor gives the rule for the table of which matches says whether a pattern stands for it.
func (f *File) RuleFor(matches func(pattern string) bool) Rule {
	anyOf := func(patterns []Pattern) bool {
		return slices.ContainsFunc(patterns, func(pattern Pattern) bool { return matches(pattern.Text) })
	}
	rule := f.Defaults
	for _, later := range f.Rules {
		if anyOf(later.Tables) {
			rule = later.over(rule)
		}
	}
	rule.SKU, rule.Excluded = f.SKU, anyOf(f.Exclude)
	return rule
}

func (r Rule) over(earlier Rule) Rule {
	r.Choices, r.Engine = r.Over(earlier.Choices), cmp.Or(r.Engine, earlier.Engine)
	r.Deny, r.Silence = slices.Concat(earlier.Deny, r.Deny), slices.Concat(earlier.Silence, r.Silence)
	if r.Allow == nil { // An empty list takes the consent back.
		r.Allow = earlier.Allow
	}
	return r
}

// Over fills in what these choices leave open from weaker ones.
func (c Choices) Over(weaker Choices) Choices {
	if c.TargetSize == 0 {
		c.TargetSize, c.SizeFromFile = weaker.TargetSize, weaker.SizeFromFile
	}
	if c.Consumer == "" {
		c.Consumer, c.ConsumerFound = weaker.Consumer, weaker.ConsumerFound
	}
	c.RowGroupRows, c.Layer, c.SKU = cmp.Or(c.RowGroupRows, weaker.RowGroupRows), cmp.Or(c.Layer, weaker.Layer), cmp.Or(c.SKU, weaker.SKU)
	c.FilterColumns, c.ZOrder = cmp.Or(c.FilterColumns, weaker.FilterColumns), cmp.Or(c.ZOrder, weaker.ZOrder)
	c.Retention = cmp.Or(c.Retention, weaker.Retention)
	return c
}
