package fabrictest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// contract holds Microsoft's Swagger 2 descriptions of its APIs.
type contract struct {
	mu         sync.Mutex
	compiler   *jsonschema.Compiler
	operations []operation
}

type operation struct {
	method string
	route  *regexp.Regexp
	// beta is the value that the parameter of that name must have.
	beta string
	// at is the URL of the description, which is a JSON object.
	at          string
	description map[string]any
}

var descriptions = []string{
	"fabric-rest-api-specs/platform", "fabric-rest-api-specs/lakehouse", "fabric-rest-api-specs/sqlEndpoint", "livy",
	"fabric-rest-api-specs/spark", "fabric-rest-api-specs/environment", "fabric-rest-api-specs/dataPipeline",
}

func readContract(folder string) (*contract, error) {
	c := &contract{compiler: jsonschema.NewCompiler()}
	c.compiler.DefaultDraft(jsonschema.Draft4)
	c.compiler.AssertFormat()
	c.compiler.UseLoader(loader{})
	c.compiler.UseRegexpEngine(compilePattern)
	for _, name := range descriptions {
		file := (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(folder, name, "swagger.json")), "/")}).String()
		document, err := loader{}.Load(file)
		if err != nil {
			return nil, err
		}
		base, _ := object(document)["basePath"].(string)
		paths := object(object(document)["paths"])
		for template, methods := range paths {
			path, beta, _ := strings.Cut(template, "?beta=")
			if beta == "true" && (paths[path] != nil || paths[path+"?beta=false"] != nil) {
				continue // A preview may not be used once its call is released.
			}
			route := regexp.MustCompile("(?i)^" + base + strings.NewReplacer("{", "(?P<", "}", ">[^/]+)").Replace(path) + "$")
			for method, description := range object(methods) {
				at := file + "#/paths/" + url.PathEscape(strings.ReplaceAll(template, "/", "~1")) + "/" + method
				c.operations = append(c.operations, operation{strings.ToUpper(method), route, beta, at, object(description)})
			}
		}
	}
	slices.SortFunc(c.operations, func(a, b operation) int { return a.route.NumSubexp() - b.route.NumSubexp() })
	return c, nil
}

func object(value any) map[string]any {
	fields, _ := value.(map[string]any)
	return fields
}

// loader loads API descriptions. It tolerates a byte order mark, and one reference whose folder name has the wrong
// case.
type loader struct{}

func (loader) Load(location string) (any, error) {
	name, err := jsonschema.FileLoader{}.ToFile(strings.Replace(location, "/Common/", "/common/", 1))
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(bytes.TrimPrefix(content, []byte("\ufeff"))))
}

// lookahead emulates a pattern that starts with a lookahead, which Go's regexp does not support.
type lookahead struct {
	*regexp.Regexp
	ahead *regexp.Regexp
}

func (l lookahead) MatchString(text string) bool {
	return l.ahead.MatchString(text) && l.Regexp.MatchString(text)
}

func compilePattern(pattern string) (jsonschema.Regexp, error) {
	rest, looks := strings.CutPrefix(pattern, "^(?=")
	if !looks {
		return regexp.Compile(pattern)
	}
	first, second, _ := strings.Cut(rest, ")")
	ahead, aheadErr := regexp.Compile("^" + first)
	whole, err := regexp.Compile("^" + second)
	return lookahead{whole, ahead}, errors.Join(aheadErr, err)
}

func (c *contract) find(method, path string) (operation, error) {
	for _, candidate := range c.operations {
		if candidate.method == method && candidate.route.MatchString(path) {
			return candidate, nil
		}
	}
	return operation{}, errors.New("no such call is described")
}

func (c *contract) checkRequest(request *http.Request, body []byte) error {
	op, err := c.find(request.Method, request.URL.Path)
	if err != nil {
		return err
	}
	query := request.URL.Query()
	inPath := op.route.FindStringSubmatch(request.URL.Path)
	if query.Get("beta") != op.beta {
		err = fmt.Errorf("beta must be %q", op.beta)
	}
	if strings.HasSuffix(request.URL.Path, "/sparkcompute") { // Microsoft's example removes a property by a null that its schema forbids.
		body = bytes.ReplaceAll(body, []byte(`"value":null`), []byte(`"value":""`))
	}
	parameters, _ := op.description["parameters"].([]any)
	for i, described := range parameters {
		parameter := object(described)
		name, _ := parameter["name"].(string)
		given := false
		switch parameter["in"] {
		case "path":
			given = true
			if parameter["format"] == "uuid" && !idPattern.MatchString(inPath[op.route.SubexpIndex(name)]) {
				err = errors.Join(err, fmt.Errorf("%s is not an id", name))
			}
		case "query":
			given = query.Has(name)
			query.Del(name)
		case "body":
			given = len(body) > 0
			if given {
				err = errors.Join(err, c.checkJSON(fmt.Sprintf("%s/parameters/%d/schema", op.at, i), body))
				body = nil
			}
		}
		if !given && parameter["required"] == true {
			err = errors.Join(err, fmt.Errorf("%s is missing", name))
		}
	}
	if len(query) > 0 || len(body) > 0 {
		err = errors.Join(err, fmt.Errorf("%v %s is not described", query, body))
	}
	return err
}

func (c *contract) checkResponse(method, path string, status int, body []byte) error {
	op, err := c.find(method, path)
	if err != nil {
		return err
	}
	responses := object(op.description["responses"])
	key := strconv.Itoa(status)
	if responses[key] == nil && status >= http.StatusMultipleChoices {
		key = "default"
	}
	switch schema := object(responses[key])["schema"]; {
	case responses[key] == nil:
		return fmt.Errorf("status %d is not described", status)
	case schema == nil && len(body) > 0:
		return errors.New("no body is described")
	case schema == nil || object(schema)["type"] == "file":
		return nil
	}
	return c.checkJSON(op.at+"/responses/"+key+"/schema", body)
}

func (c *contract) checkJSON(at string, body []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	schema, err := c.compiler.Compile(at)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return errors.Join(schema.Validate(value), c.undeclared(schema, value))
}

// discriminators holds, for each polymorphic definition, the field that selects the subtype and the suffix of the
// subtypes' names.
var discriminators = map[string]struct{ field, suffix string }{
	"ScheduleConfig": {"type", "ScheduleConfig"}, "MonthlyOccurrence": {"occurrenceType", ""},
}

// undeclared returns an error for each field that the schema does not declare. Validation alone would allow them.
func (c *contract) undeclared(schema *jsonschema.Schema, value any) (err error) {
	for schema.Ref != nil {
		schema = schema.Ref
	}
	if file, name := path.Split(schema.Location); discriminators[name].field != "" {
		by := discriminators[name]
		schema, err = c.compiler.Compile(fmt.Sprint(file, object(value)[by.field], by.suffix))
		if err != nil {
			return err
		}
		err = schema.Validate(value)
	}
	fields, items := declared(schema)
	if elements, isArray := value.([]any); isArray && items != nil {
		for _, element := range elements {
			err = errors.Join(err, c.undeclared(items, element))
		}
	}
	for name, field := range object(value) {
		if fields[name] != nil {
			err = errors.Join(err, c.undeclared(fields[name], field))
		} else if len(fields) > 0 {
			err = errors.Join(err, fmt.Errorf("the field %s is not described", name))
		}
	}
	return err
}

func declared(schema *jsonschema.Schema) (fields map[string]*jsonschema.Schema, items *jsonschema.Schema) {
	if schema.Ref != nil {
		return declared(schema.Ref)
	}
	fields = map[string]*jsonschema.Schema{}
	for _, part := range schema.AllOf {
		inherited, _ := declared(part)
		maps.Copy(fields, inherited)
	}
	maps.Copy(fields, schema.Properties)
	items, _ = schema.Items.(*jsonschema.Schema)
	return fields, items
}
