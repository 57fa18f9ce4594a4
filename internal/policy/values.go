package policy

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/delta"
)

// SafeRetention is the shortest retention that needs no consent.
const SafeRetention = 7 * day

// maxZOrderColumns is the maximum number of columns in a sort.
const maxZOrderColumns = 4

var (
	textSchema     = schema{"type": "string", "minLength": 1}
	nameSchema     = schema{"type": []string{"string", "number"}, "minLength": 1}
	quantitySchema = schema{"type": []string{"string", "number"}, "pattern": `^\s*[0-9.]`, "exclusiveMinimum": 0}
	durationSchema = schema{"type": "string", "pattern": `[0-9]\s*[A-Za-z]`}
)

// parsed returns the value for a scalar that parse converts.
func parsed[T any](place *T, shape schema, parse func(string) (T, error)) value {
	return scalar(shape, func(text string) (err error) {
		*place, err = parse(text)
		return err
	})
}

func choice[T ~string](place *T, known []T) value {
	return parsed(place, schema{"enum": known}, func(word string) (T, error) { return choose(word, known) })
}

func choices[T ~string](place *[]T, known []T) value {
	return words(place, schema{"enum": known}, func(word string, _ int) (T, error) { return choose(word, known) })
}

func choose[T ~string](word string, known []T) (T, error) {
	names := make([]string, len(known))
	for i, name := range known {
		names[i] = string(name)
		if fold(names[i]) == fold(word) {
			return name, nil
		}
	}
	return "", fmt.Errorf("unknown value %s: %s", quote(word), advise(word, names))
}

func parseSwitch(text string) (bool, error) {
	word, err := choose(text, []string{"true", "false", "yes", "no", "on", "off"})
	return word == "true" || word == "yes" || word == "on", err
}

func parsePattern(text string, line int) (Pattern, error) {
	text = strings.Trim(strings.TrimPrefix(text, "./"), "/")
	switch _, err := path.Match(text, ""); {
	case text == "":
		return Pattern{}, errors.New("a name is empty")
	case err != nil:
		return Pattern{}, fmt.Errorf("%s has a bracket or a backslash that is not closed", quote(text))
	case strings.Contains(text, " - "):
		return Pattern{}, fmt.Errorf("%s looks like two items: indent their dashes alike", quote(text))
	}
	return Pattern{text, line}, nil
}

func (names Names) parseConsent(word string, _ int) (string, error) {
	action, err := choose(word, names.NeedConsent)
	if _, unknown := choose(word, names.Actions); err != nil && unknown == nil {
		return "", fmt.Errorf("%s needs no consent: allow takes vacuum, clean-log and properties, and deny forbids any action", fold(word))
	}
	return action, err
}

func parseTargetSize(text string) (int64, error) {
	size, err := ParseSize(text)
	if err == nil && size < MinTargetSize {
		return 0, errors.New("must be at least 1KB; a number without a unit is in bytes")
	}
	return size, err
}

func parseRetention(text string) (time.Duration, error) {
	retention, err := ParseDuration(text)
	if err == nil && retention < SafeRetention {
		return 0, errors.New("less than 7d can break running readers, so a policy cannot ask for it: only vacuum --unsafe-short-retention can")
	}
	return retention, err
}

func parseSpan(text string) (time.Duration, error) {
	span, err := ParseDuration(text)
	if err == nil && span == 0 {
		return 0, errors.New("must be more than zero")
	}
	return span, err
}

// columns returns the value for a list of up to most column names, which it joins for delta.ParseColumnList.
func columns(place *string, most int) value {
	var all [][]string
	return list(nameSchema, func() {}, func(int) value {
		return scalar(nameSchema, func(text string) error {
			named, err := delta.ParseColumnList(text)
			if err != nil {
				return errors.New("expected column names, with `backquotes` around any that hold a space, dot or comma")
			}
			for _, column := range named {
				if slices.ContainsFunc(all, func(other []string) bool { return slices.EqualFunc(column, other, strings.EqualFold) }) {
					return fmt.Errorf("%s is there twice", quote(strings.Join(column, ".")))
				}
				if len(all) == most {
					return fmt.Errorf("it takes at most %d columns", most)
				}
				all = append(all, column)
			}
			*place = strings.TrimPrefix(*place+","+text, ",")
			return nil
		})
	})
}

// checkWebURL returns an error unless the text is an HTTP or HTTPS URL. The error omits the URL, which is often a secret.
func checkWebURL(text string) error {
	if address, err := url.Parse(text); err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return errors.New("expected a URL that starts with https:// or http://")
	}
	return nil
}

var variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func parseVariable(text string) (string, error) {
	if !variablePattern.MatchString(text) {
		return "", errors.New("expected the name of an environment variable, without a $")
	}
	return text, nil
}
