package web

import "regexp"

var (
	queryPattern    = regexp.MustCompile(`(://[^?\n"\x60]*)\?[^\s"\x60]*`) // \x60 is the backtick around a path in SQL.
	passwordPattern = regexp.MustCompile(`://([^/:@\s]*):\S*@`)
	secretPattern   = regexp.MustCompile(`(?i)\b(sig|signature|AccountKey|SharedAccessSignature)=[^\s&;"\x60]+`)
	jwtPattern      = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]*`)
)

// Redact returns text without the queries and passwords of URLs, and without anything that looks like a signature or a
// token.
func Redact(text string) string {
	text = queryPattern.ReplaceAllString(text, "$1")
	text = passwordPattern.ReplaceAllString(text, "://$1@")
	text = secretPattern.ReplaceAllString(text, "$1=REDACTED")
	return jwtPattern.ReplaceAllString(text, "REDACTED")
}

// HoldsSecret reports whether a text has a password in a URL, or what looks like a signature or a token.
func HoldsSecret(text string) bool {
	return passwordPattern.MatchString(text) || secretPattern.MatchString(text) || jwtPattern.MatchString(text)
}
