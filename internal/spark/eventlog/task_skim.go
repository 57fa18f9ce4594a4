package eventlog

import "bytes"

// skim reads a successful task's event in the exact form that Spark writes, and reports whether it could. Such events
// are nearly all of a large log. Anything else, including a damaged line, is left to the scanner.
func (t *taskEvent) skim(line []byte) (done bool) {
	const mostDigits = 15
	depth := 1
	for at := 1; at+1 < len(line) && line[at] == '"'; at++ {
		end := at + 1 + bytes.IndexByte(line[at+1:], '"')
		if end == at || end+2 >= len(line) || line[end+1] != ':' {
			return false
		}
		name, rest := line[at+1:end], line[end+2:]
		length := 0
		switch first := rest[0]; {
		case first-'0' <= 9:
			var value int64
			for ; length < len(rest) && length < mostDigits && rest[length]-'0' <= 9; length++ {
				value = 10*value + int64(rest[length]-'0')
			}
			if value > 0 {
				t.set(name, value)
			}
		case first == '{':
			at = end + 2
			depth++
			continue
		case first == '"':
			length = bytes.IndexByte(rest[1:], '"') + 2
			if length < 2 || rest[length-2] == '\\' || string(name) == "Reason" && string(rest[:length]) != `"Success"` {
				return false
			}
		case bytes.HasPrefix(rest, []byte("[]")):
			length = len("[]")
		case bytes.HasPrefix(rest, []byte("false")):
			length = len("false")
		case string(name) == "Accumulables" && t.End > 0:
			// These are skipped, since the end of the stage repeats their sums. They are the last member of
			// "Task Info", and the text searched for cannot occur within a string.
			length = bytes.Index(rest, []byte(`]},"Task `)) + 1
		}
		if length == 0 {
			return false
		}
		for at = end + 2 + length; at < len(line) && line[at] == '}'; at++ {
			depth--
		}
		if at == len(line) || depth <= 0 || line[at] != ',' {
			return at == len(line) && depth == 0
		}
	}
	return false
}
