package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// object is one of JSON or YAML.
type object map[string]any

var nameSeparators = strings.NewReplacer("_", "", "-", "", " ", "")

// get ignores letter case and underscores, in which Fabric's JSON and YAML differ.
func (o object) get(name string) any {
	for key, value := range o {
		if strings.EqualFold(nameSeparators.Replace(key), name) {
			return value
		}
	}
	return nil
}

func (o object) child(name string) object {
	child, _ := o.get(name).(map[string]any)
	return child
}

// scalar spells a value. A pipeline's parameter in %%configure stands for its default.
func scalar(value any) string {
	switch value := value.(type) {
	case nil, []any:
		return ""
	case map[string]any:
		return scalar(value["defaultValue"])
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return strings.TrimSpace(fmt.Sprint(value))
}

func (o object) text(name string) string { return scalar(o.get(name)) }

// readJSON reads one value and gives the text after it. Without a stage, the value's shape shows it.
func (c *Config) readJSON(text string, stage Stage) (rest string, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	var value any
	if err := decoder.Decode(&value); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return "", fmt.Errorf("line %d is not JSON: %w", 1+strings.Count(text[:min(syntax.Offset, int64(len(text)))], "\n"), err)
		}
		return "", fmt.Errorf("the JSON is cut short: %w", err)
	}
	top, isObject := value.(map[string]any)
	if !isObject {
		top = object{"sparkProperties": value}
		stage = cmp.Or(stage, Session)
	}
	if !c.readObject(top, stage) && stage != StartUp {
		return "", ErrNoSettings
	}
	return text[decoder.InputOffset():], nil
}

func (c *Config) readYAML(text string) error {
	var top map[string]any
	// Only the scanner's errors, and that on a repeated key, quote no value.
	switch err := yaml.Unmarshal([]byte(text), &top); {
	case err == nil:
	case strings.HasPrefix(err.Error(), "yaml: line ") || strings.Contains(err.Error(), "already defined") && !strings.Contains(err.Error(), "cannot unmarshal"):
		return err
	case errors.As(err, new(*yaml.TypeError)):
		return ErrNoSettings
	default:
		return errors.New("this is not valid YAML: quote any value that starts with a sign such as *, !, & or {")
	}
	if !c.readObject(top, Environment) {
		return ErrNoSettings
	}
	return nil
}

// readObject takes in %%configure, an environment's compute or libraries, a pool, or bare properties.
// It reports whether there was any of these.
func (c *Config) readObject(top object, stage Stage) (found bool) {
	own := cmp.Or(stage, Environment)
	if stage == 0 && (top.get("conf") != nil || top.get("numExecutors") != nil) {
		own = StartUp
	}
	allocation := top.child("dynamicExecutorAllocation")
	for key, value := range map[string]string{
		driverCoresKey: top.text("driverCores"), driverMemoryKey: top.text("driverMemory"),
		executorCoresKey: top.text("executorCores"), executorMemoryKey: top.text("executorMemory"),
		executorsKey: top.text("numExecutors"), nativeKey: top.text("enableNativeExecutionEngine"), dynamicKey: allocation.text("enabled"),
		minExecutorsKey: allocation.text("minExecutors"), maxExecutorsKey: allocation.text("maxExecutors"),
	} {
		if value != "" {
			c.Set(key, value, own)
			found = true
		}
	}
	for _, name := range []string{"conf", "sparkConf", "sparkProperties"} {
		properties := propertiesIn(top.get(name))
		for key, value := range properties {
			c.Set(key, value, own)
		}
		if found = found || len(properties) > 0; own == Environment {
			c.EnvironmentProperties += len(properties)
		}
	}
	for key, value := range propertiesIn(map[string]any(top)) {
		if strings.Contains(key, ".") {
			c.Set(key, value, cmp.Or(stage, Session))
			found = true
		}
	}
	c.inferRuntime(top.text("sparkVersion"))
	if version := top.text("runtimeVersion"); version != "" {
		if c.Runtime, found = version, true; !strings.Contains(version, ".") { // YAML makes 2 of 2.0.
			c.Runtime += ".0"
		}
	}
	if libraries, ok := top.get("dependencies").([]any); ok {
		c.Libraries, found = c.Libraries+countLibraries(libraries), true
	}
	return c.readPool(top) || found
}

func (c *Config) readPool(top object) bool {
	if scale := top.child("autoScale"); scale != nil {
		c.Pool = &Pool{Name: top.text("name"), NodeSize: top.text("nodeSize")}
		c.Pool.AutoScale.Enabled = strings.EqualFold(scale.text("enabled"), "true")
		c.Pool.AutoScale.MinNodeCount, _ = strconv.ParseInt(scale.text("minNodeCount"), 10, 32)
		c.Pool.AutoScale.MaxNodeCount, _ = strconv.ParseInt(scale.text("maxNodeCount"), 10, 32)
		return true
	}
	name := cmp.Or(top.child("instancePool").text("name"), top.text("instancePoolId"), top.text("useWorkspacePool"))
	if strings.EqualFold(top.text("useStarterPool"), "true") || strings.Trim(name, "0-") == "" && name != "" {
		name = StarterPool
	}
	if name != "" && (c.Pool == nil || c.Pool.AutoScale.MaxNodeCount == 0) {
		c.Pool = &Pool{Name: name}
	}
	return name != ""
}

// propertiesIn reads an object, or a list of objects, of pairs, or of objects with a key and a value.
func propertiesIn(value any) map[string]string {
	properties := map[string]string{}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			properties[strings.TrimSpace(key)] = scalar(value[key])
		}
	case []any:
		for _, element := range value {
			if pair, ok := element.([]any); ok && len(pair) == 2 {
				properties[scalar(pair[0])] = scalar(pair[1])
			} else if pair, ok := element.(map[string]any); ok && object(pair).text("key") != "" {
				properties[object(pair).text("key")] = object(pair).text("value")
			} else if ok {
				maps.Copy(properties, propertiesIn(pair))
			}
		}
	}
	return properties
}

// countLibraries counts conda's dependencies, and those of pip among them.
func countLibraries(dependencies []any) (count int) {
	for _, dependency := range dependencies {
		if group, ok := dependency.(map[string]any); ok {
			inner, _ := group["pip"].([]any)
			count += len(inner)
		} else {
			count++
		}
	}
	return count
}
