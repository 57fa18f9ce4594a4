package fabric

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// SemanticModel is the type of the items that can read tables by Direct Lake.
const SemanticModel = "SemanticModel"

// Source is a table that a model reads by Direct Lake.
type Source struct {
	// Item is a lakehouse or its SQL endpoint, by id or by name.
	Item, Schema, Table string
}

// DirectLakeSources returns the tables that a model reads through Direct Lake. It requires write permission on the
// model. With an error, it still returns the sources that it could parse.
func (c *Client) DirectLakeSources(ctx context.Context, model Item) ([]Source, error) {
	parts, err := c.definition(ctx, model, "?format=TMSL")
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		if part.Path == "model.bim" {
			return sourcesIn(strings.TrimPrefix(string(part.Payload), "\ufeff"))
		}
	}
	return nil, errors.New("its definition has no model.bim")
}

// lines is a string that TMSL may store as an array of lines.
type lines string

func (l *lines) UnmarshalJSON(content []byte) error {
	var parts []string
	if json.Unmarshal(content, &parts) != nil {
		return json.Unmarshal(content, (*string)(l))
	}
	*l = lines(strings.Join(parts, "\n"))
	return nil
}

// itemPattern finds the item in the expression of Direct Lake on SQL, or on OneLake.
var itemPattern = regexp.MustCompile(
	`Sql\.Database\(\s*"[^"]*"\s*,\s*"([^"]+)"|AzureStorage\.DataLake\(\s*"https://[^/"]+/[^/"]+/([^/"]+?)(?i:\.lakehouse)?[/"]`)

func sourcesIn(tmsl string) (sources []Source, err error) {
	var database struct {
		Model struct {
			DefaultMode string
			Expressions []struct {
				Name       string
				Expression lines
			}
			Tables []struct {
				Name       string
				Partitions []struct {
					Mode   string
					Source struct{ EntityName, SchemaName, ExpressionSource string }
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(tmsl), &database); err != nil {
		return nil, fmt.Errorf("its definition cannot be read: %w", err)
	}
	items := map[string]string{}
	for _, shared := range database.Model.Expressions {
		if match := itemPattern.FindStringSubmatch(string(shared.Expression)); match != nil {
			items[shared.Name] = cmp.Or(match[1], match[2])
		}
	}
	for _, table := range database.Model.Tables {
		for _, partition := range table.Partitions {
			if partition.Mode == "" || partition.Mode == "default" {
				partition.Mode = database.Model.DefaultMode
			}
			switch source := partition.Source; {
			case !strings.EqualFold(partition.Mode, "directLake") || source.EntityName == "":
			case items[source.ExpressionSource] == "":
				err = fmt.Errorf("the source of its table %q is not a plain name or id", table.Name)
			default:
				sources = append(sources, Source{items[source.ExpressionSource], source.SchemaName, source.EntityName})
			}
		}
	}
	return sources, err
}
