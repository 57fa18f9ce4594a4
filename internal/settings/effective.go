package settings

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/laketune/laketune/internal/policy"
)

// The built-in resource profiles.
const (
	WriteHeavy        = "writeHeavy"
	ReadHeavyForSpark = "readHeavyForSpark"
	ReadHeavyForPBI   = "readHeavyForPBI"
)

// unset is the value of a key that is known to have none, so that each table decides.
const unset = "unset"

var profiles = map[string]map[string]string{
	WriteHeavy:        {vOrderKey: "false", optimizeWriteKey: unset, binSizeKey: "128", partitionedWriteKey: "true"},
	ReadHeavyForSpark: {optimizeWriteKey: "true", binSizeKey: "128", partitionedWriteKey: "true"},
	ReadHeavyForPBI:   {vOrderKey: "true", optimizeWriteKey: "true", binSizeKey: "1g"},
}

// The sources of a value, beside the stages.
const (
	fromProfile        = "profile"
	fromAssumedProfile = "assumed profile"
	fromDefault        = "default"
	fromNowhere        = "unknown"
)

// Value is what a key comes to in a session.
type Value struct {
	Key string `json:"key"`
	// Value is nil if it is unknown.
	Value  *string `json:"value"`
	Source string  `json:"source"`

	// explicit is set if the user's own property decided it.
	explicit bool
}

func (v Value) text() string { return *cmp.Or(v.Value, new("")) }
func (v Value) on() bool     { return strings.EqualFold(v.text(), "true") }
func (v Value) off() bool    { return strings.EqualFold(v.text(), "false") }

// number and size are zero for a value that is unknown or malformed.
func (v Value) number() int64 {
	number, _ := strconv.ParseInt(v.text(), 10, 32) // Too large a one is clamped.
	return number
}

func (v Value) size() int64 {
	size, _ := policy.ParseSize(v.text())
	return size
}

// describe starts a sentence, such as "spark.native.enabled is false by default".
func (v Value) describe() string {
	return v.Key + " is " + v.text() + map[string]string{
		fromProfile: " under the profile", fromAssumedProfile: " under the default profile", fromDefault: " by default",
	}[v.Source]
}

// stated gives a key's own property. Dumps print words for a key that has none.
func (c *Config) stated(name string) (Property, bool) {
	property, found := c.Properties[name]
	if !found && name == partitionedWriteKey {
		property = c.Properties[partitionedWriteAlias]
	}
	word := strings.ToLower(strings.Trim(property.Value, "()[]<>"))
	return property, !slices.Contains([]string{"", "null", "none", "unset", "undefined", "default", "n/a"}, word) &&
		!strings.HasPrefix(word, "not set") && !strings.HasPrefix(word, "not_set") && !strings.HasPrefix(word, "not configured")
}

// profile gives the built-in profile in force, or else the name as it was given.
func (c *Config) profile() (name string, assumed bool) {
	property, found := c.stated(profileKey)
	if !found && c.Logged {
		return "", false
	} else if !found {
		return WriteHeavy, true
	}
	given := strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(property.Value), strings.ToLower(profileKey)+"."), "autoupdate")
	for name := range profiles {
		if strings.ToLower(name) == given {
			return name, false
		}
	}
	return property.Value, false
}

// nameOn12 gives the older key that is set in place of one, on a runtime that reads it.
func (c *Config) nameOn12(name string) string {
	if _, stated := c.stated(name); c.before13() && !stated && name != nativeKey {
		for _, old := range slices.Sorted(maps.Keys(retired)) {
			if _, stated := c.stated(old); stated && retired[old].current12 && retired[old].successor == name {
				return old
			}
		}
	}
	return name
}

func (c *Config) value(name string) Value {
	name = c.nameOn12(name)
	profile, assumed := c.profile()
	property, stated := c.stated(name)
	ofProfile := profiles[profile][name]
	known, _ := keyNamed(name)
	if known.since20 != "" && c.runtime() >= 2 {
		known.standard = known.since20
	}
	switch overruled := property.Stage == StartUp && !assumed && ofProfile != "" && ofProfile != unset; {
	case stated && !overruled:
		return Value{name, &property.Value, property.Stage.String(), true}
	case name == profileKey && assumed:
		return Value{name, &profile, fromAssumedProfile, false}
	case ofProfile != "" && assumed:
		return Value{name, &ofProfile, fromAssumedProfile, false}
	case ofProfile != "":
		return Value{name, &ofProfile, fromProfile, false}
	case known.standard == "" || c.Logged || known.since20 != "" && c.runtime() == 0:
		return Value{name, nil, fromNowhere, false}
	}
	return Value{name, &known.standard, fromDefault, false}
}

// Effective gives the values of the keys that matter most, and of every other known key that is set.
func (c *Config) Effective() (values []Value) {
	for _, known := range keys {
		if value := c.value(known.name); known.listed || value.explicit {
			values = append(values, value)
		}
	}
	return values
}
