package policy

import (
	"cmp"
	_ "embed"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/laketune/laketune/internal/units"
)

// Survey holds the facts from which a starter policy file is written.
type Survey struct {
	Targets []string
	// Choices holds the consumer and the layer that the user named, and the capacity.
	Choices Choices
	Tables  []SurveyedTable
}

// SurveyedTable is a table that was found.
type SurveyedTable struct {
	Name         string
	Files, Bytes int64
	DirectLake   bool
	// ZOrder is the table's current Z-order. It is nil for a table with liquid clustering.
	ZOrder []string
}

// maxListed keeps the file short, however many tables there are.
const maxListed = 20

//go:embed starter.yaml.tmpl
var starterText string

var (
	layerInName   = regexp.MustCompile(`(?i)(?:^|[^a-z])(bronze|silver|gold)(?:[^a-z]|$)`)
	scratchInName = regexp.MustCompile(`(?i)(?:^|[^a-z])(tmp|temp|scratch|backup|bak)(?:[^a-z]|$)`)
	// patternEscaper turns a name into a pattern. Characters that a pattern cannot hold become wildcards.
	patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, ",", "?", " - ", " ? ", "\n", "?", "\t", "?")
)

// suggestion is a rule that the file holds as a comment.
type suggestion struct {
	Why, Setting string
	Patterns     []string
}

// Write writes a commented policy file. Guesses are written as comments, so the file changes no table's targets.
func (s Survey) Write(w io.Writer) error {
	page, err := template.New("").Funcs(template.FuncMap{
		"quote": strconv.QuoteToGraphic, "list": flowList, "size": units.Size, "count": units.Count[int64],
	}).Parse(starterText)
	if err != nil {
		return err
	}
	largest := slices.SortedStableFunc(slices.Values(s.Tables), func(a, b SurveyedTable) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return page.Execute(w, map[string]any{
		"Targets": s.Targets, "Choices": s.Choices, "Count": int64(len(s.Tables)), "Largest": largest[:min(len(largest), maxListed)],
		"Scratch": s.namedLike(scratchInName, ""), "Rules": s.suggestions(),
	})
}

func (s Survey) suggestions() (rules []suggestion) {
	for _, layer := range Layers {
		if patterns := s.namedLike(layerInName, string(layer)); patterns != nil {
			rules = append(rules, suggestion{"These are named like " + string(layer) + " tables.", "layer: " + string(layer), patterns})
		}
	}
	var served []string
	for _, table := range s.Tables {
		if table.DirectLake && len(served) < maxListed {
			served = append(served, patternEscaper.Replace(table.Name))
		}
		if table.ZOrder != nil && len(rules) < maxListed {
			rules = append(rules, suggestion{"This has such a Z-order now.", "zorder: " + flowList(table.ZOrder), []string{patternEscaper.Replace(table.Name)}})
		}
	}
	if served != nil {
		rules = append(rules, suggestion{"Direct Lake reads these. Saying so also makes their files 400MB or more.", "consumer: directlake", served})
	}
	if rules == nil {
		rules = []suggestion{{"For example:", "consumer: directlake", []string{"report_*"}}}
	}
	return rules
}

// namedLike returns patterns for the schemas, items and tables in whose names words finds word, or anything if word is "".
func (s Survey) namedLike(words *regexp.Regexp, word string) (patterns []string) {
	for _, table := range s.Tables {
		for part := range strings.SplitSeq(table.Name, "/") {
			at := words.FindStringSubmatchIndex(part)
			if at == nil {
				continue
			}
			pattern := patternEscaper.Replace(part)
			if at[2] == 0 && strings.HasPrefix(part[at[3]:], "_") {
				pattern = patternEscaper.Replace(part[:at[1]]) + "*"
			}
			if (word == "" || strings.EqualFold(part[at[2]:at[3]], word)) && len(patterns) < maxListed && !slices.Contains(patterns, pattern) {
				patterns = append(patterns, pattern)
			}
			break
		}
	}
	return patterns
}

func flowList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.QuoteToGraphic(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
