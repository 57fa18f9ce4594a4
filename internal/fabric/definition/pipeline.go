package definition

import (
	"fmt"
	"regexp"

	"github.com/laketune/laketune/internal/fabric"
)

const (
	checkActivity = "Check table health"
	// The pipeline loops over [schema, table] pairs. Names are never embedded in the text of an expression.
	eachPair = "if(empty(pipeline().parameters.table_name), pipeline().parameters.tables, " +
		"createArray(createArray(pipeline().parameters.schema_name, pipeline().parameters.table_name)))"
	schemaOfPair       = "item()[0]"
	tableOfPair        = "item()[1]"
	lakehouseParameter = "pipeline().parameters.lakehouse_name"
)

func expression(text string) object { return object{"value": "@" + text, "type": "Expression"} }

var startsExpression = regexp.MustCompile(`^@|@\{`)

// literal escapes text so that the pipeline does not evaluate it as an expression.
func literal(text string) string { return startsExpression.ReplaceAllString(text, "@$0") }

// healthQuery returns the expression that builds the T-SQL health query. The procedure takes the table name as a
// string, in which quotes are doubled. Microsoft documents only bare names, so a name is bracketed only if it has a dot
// or a character that a URL would escape.
func healthQuery() string {
	identifier := func(name string) string {
		return fmt.Sprintf("if(and(equals(uriComponent(%[1]s), %[1]s), not(contains(%[1]s, '.'))), %[1]s, "+
			"concat('[', replace(%[1]s, ']', ']]'), ']'))", name)
	}
	schema := fmt.Sprintf("if(empty(%s), 'dbo', %s)", schemaOfPair, identifier(schemaOfPair))
	return fmt.Sprintf("concat('EXEC sys.sp_get_table_health_metrics N''', replace(concat(%s, '.', %s), '''', ''''''), '''')",
		schema, identifier(tableOfPair))
}

func activity(name, kind string, properties object) object {
	return object{"name": name, "type": kind, "dependsOn": []object{}, "typeProperties": properties}
}

func retrying(times int, activity object) object {
	activity["policy"] = object{
		"timeout": "0.12:00:00", "retry": times, "retryIntervalInSeconds": 60, "secureInput": false, "secureOutput": false,
	}
	return activity
}

// Connected reports whether the pipeline knows how to reach the SQL analytics endpoint.
func (s Suite) Connected() bool {
	endpoint := s.Lakehouse.Properties.SQLEndpointProperties
	return s.Connection != "" || endpoint.ID != "" && endpoint.ConnectionString != ""
}

func (s Suite) check() object {
	properties := object{
		"scripts": []object{{"type": "Query", "text": expression(healthQuery())}}, "scriptBlockExecutionTimeout": "02:00:00",
	}
	script := retrying(2, activity(checkActivity, "Script", properties))
	endpoint := s.Lakehouse.Properties.SQLEndpointProperties
	switch {
	case s.Connection != "":
		script["externalReferences"] = object{"connection": s.Connection}
		properties["database"] = expression(lakehouseParameter)
	case s.Connected():
		script["linkedService"] = object{"name": unsafeInName.ReplaceAllString(s.Lakehouse.DisplayName, "_"), "properties": object{
			"type": "DataWarehouse", "annotations": []string{},
			"typeProperties": object{"endpoint": endpoint.ConnectionString, "artifactId": endpoint.ID, "workspaceId": s.Lakehouse.WorkspaceID},
		}}
	default: // Only an inactive activity may lack its connection.
		script["state"], script["onInactiveMarkAs"] = "Inactive", "Failed"
	}
	return script
}

func (s Suite) pipeline(maintain fabric.Item) object {
	argument := func(text string) object { return object{"value": expression(text), "type": "string"} }
	optimize := retrying(0, activity("Run OPTIMIZE", "TridentNotebook", object{
		"notebookId": maintain.ID, "workspaceId": maintain.WorkspaceID, "sessionTag": "laketune",
		"parameters": object{
			"lakehouse_name": argument(lakehouseParameter), "schema_name": argument(schemaOfPair), "table_name": argument(tableOfPair),
		},
	}))
	act := activity("If there is an anomaly", "IfCondition", object{
		"expression":       expression("greater(int(activity('" + checkActivity + "').output.resultSets[0].rows[0]['PotentialAnomalyType']), 0)"),
		"ifTrueActivities": []object{optimize}, "ifFalseActivities": []object{},
	})
	act["dependsOn"] = []object{{"activity": checkActivity, "dependencyConditions": []string{"Succeeded"}}}

	only := Table{Schema: s.Lakehouse.Properties.DefaultSchema}
	if len(s.Tables) == 1 {
		only = s.Tables[0]
	}
	text := func(value string) object { return object{"type": "string", "defaultValue": literal(value)} }
	return object{"properties": object{
		"parameters": object{
			"lakehouse_name": text(s.Lakehouse.DisplayName), "schema_name": text(only.Schema), "table_name": text(only.Name),
			"tables": object{"type": "array", "defaultValue": s.pairs(literal)},
		},
		// Run sequentially, since each OPTIMIZE needs a Spark session and a small capacity has few.
		"activities": []object{activity("For each table", "ForEach", object{
			"items": expression(eachPair), "isSequential": true, "activities": []object{s.check(), act},
		})},
	}}
}
