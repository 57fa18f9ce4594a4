// Package engine hands work on a table to Spark or to Fabric, and spells it in their SQL.
// It takes their word that the work was done: the caller must read the table.
package engine

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/sql"
	"github.com/laketune/laketune/internal/target"
)

// Job is one action on one table: a rewrite, a vacuum, or a change of properties.
type Job struct {
	Table    target.Table
	Metadata *delta.Metadata
	Action   finding.Action
	// Where is a condition whose names and literals are quoted already.
	Where string
	// InUTC says that the condition may hold times, which we read in UTC and a session in its own zone.
	InUTC bool
	// ZOrder holds the path of each column.
	ZOrder       [][]string
	Full, VOrder bool
	// TargetSize is zero to leave the size of files to the engine.
	TargetSize int64
	Retain     time.Duration
	Properties map[string]string
}

const withVOrder = "SET spark.sql.parquet.vorder.default = true"

// Statements gives the settings that the job needs on an engine, and then the job itself.
func (j Job) Statements(engine finding.Engine) []string {
	var statements []string
	if j.TargetSize > 0 {
		statements = append(statements,
			fmt.Sprint("SET spark.databricks.delta.optimize.maxFileSize = ", j.TargetSize),
			fmt.Sprint("SET spark.databricks.delta.optimize.minFileSize = ", layout.SmallBelow(j.TargetSize)))
		if engine == finding.Fabric {
			statements = append(statements, "SET spark.microsoft.delta.targetFileSize.adaptive.enabled = false")
		}
	}
	if j.InUTC {
		statements = append(statements, "SET spark.sql.session.timeZone = UTC")
	}
	if j.VOrder && j.Action == finding.Purge { // REORG has no clause for it.
		statements = append(statements, withVOrder)
	}
	return verbatim(append(statements, j.statement())...)
}

// Script is Statements on one line, for the user to run.
func (j Job) Script(engine finding.Engine) string { return strings.Join(j.Statements(engine), "; ") }

// Overwrite gives the script that V-Orders every file of the table. It changes data, so it is only ever printed.
func (j Job) Overwrite() string {
	return strings.Join(verbatim(withVOrder, "INSERT OVERWRITE "+j.name()+" SELECT * FROM "+j.name()), "; ")
}

func verbatim(statements ...string) []string {
	if sql.Substitutes(strings.Join(statements, "")) {
		return append([]string{sql.NoSubstitution}, statements...)
	}
	return statements
}

func (j Job) name() string { return "delta." + sql.QuoteName(j.Table.SparkPath()) }

func (j Job) statement() string {
	where := ""
	if j.Where != "" {
		where = " WHERE " + j.Where
	}
	switch j.Action {
	case finding.Purge:
		return "REORG TABLE " + j.name() + where + " APPLY (PURGE)"
	case finding.Vacuum:
		return fmt.Sprintf("VACUUM %s RETAIN %.0f HOURS", j.name(), math.Ceil(j.Retain.Hours()))
	case finding.SetProperties:
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(j.Properties)) {
			pairs = append(pairs, sql.QuoteText(key)+" = "+sql.QuoteText(j.Properties[key]))
		}
		return "ALTER TABLE " + j.name() + " SET TBLPROPERTIES (" + strings.Join(pairs, ", ") + ")"
	}
	statement := "OPTIMIZE " + j.name()
	if j.Full {
		statement += " FULL"
	}
	if statement += where; len(j.ZOrder) > 0 {
		var columns []string
		for _, path := range j.ZOrder {
			columns = append(columns, sql.QuotePath(path))
		}
		statement += " ZORDER BY (" + strings.Join(columns, ", ") + ")"
	}
	if j.VOrder {
		statement += " VORDER"
	}
	return statement
}
