package web

import "regexp"

var (
	queryPattern    = regexp.MustCompile(`(://[^?\n"]*)\?[^\s"]*`)
	passwordPattern = regexp.MustCompile(`://([^/:@\s]*):\S*@`)
	secretPattern   = regexp.MustCompile(`(?i)\b(sig|signature|AccountKey|SharedAccessSignature)=[^\s&;"]+`)
	jwtPattern      = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]*`)
)

// Redact drops from a text the queries and passwords of URLs, and whatever looks like a signature or a token.
func Redact(text string) string {
	text = queryPattern.ReplaceAllString(text, "$1")
	text = passwordPattern.ReplaceAllString(text, "://$1@")
	text = secretPattern.ReplaceAllString(text, "$1=REDACTED")
	return jwtPattern.ReplaceAllString(text, "REDACTED")
}
